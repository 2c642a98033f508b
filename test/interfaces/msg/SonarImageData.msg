bool is_bigendian
uint32 dtype
uint32 beam_count
uint8[] data

std_msgs/Header header
float32 max_duration
uint8[] port_channel
uint8[] starboard_channel

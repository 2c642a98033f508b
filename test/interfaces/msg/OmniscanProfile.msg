std_msgs/Header header
uint32 start_mm
uint32 length_mm
uint16 num_results
float32 min_pwr_db
float32 max_pwr_db
uint16[] pwr_results

"""ROS messages to and from frames, pings and poses, by field name, with no ROS import."""

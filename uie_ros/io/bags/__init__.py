"""ROS 1 and ROS 2 bags, whole or cut off. Only `files` is light enough to import eagerly."""

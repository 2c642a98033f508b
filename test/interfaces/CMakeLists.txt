cmake_minimum_required(VERSION 3.20)
project(driver_test_msgs)
find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(std_msgs REQUIRED)
file(GLOB definitions RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} msg/*.msg)
list(REMOVE_ITEM definitions msg/Dvl.msg msg/SonarProfile.msg)  # only the sample bags hold these
rosidl_generate_interfaces(${PROJECT_NAME} ${definitions} DEPENDENCIES builtin_interfaces std_msgs)
ament_package()

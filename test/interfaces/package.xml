<?xml version="1.0"?>
<package format="3">
  <name>driver_test_msgs</name>
  <version>0.0.0</version>
  <description>The fields that sonar and camera drivers publish, for the tests.</description>
  <maintainer email="maintainers@example.org">The uie_ros maintainers</maintainer>
  <license>Apache-2.0</license>
  <buildtool_depend>ament_cmake</buildtool_depend>
  <depend>builtin_interfaces</depend>
  <depend>std_msgs</depend>
  <member_of_group>rosidl_interface_packages</member_of_group>
  <export><build_type>ament_cmake</build_type></export>
</package>

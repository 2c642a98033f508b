<?xml version="1.0" encoding="UTF-8"?>
<!-- fastdds.xml, for a ROS that is set to stay on this machine. -->
<dds xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <profiles>
    <transport_descriptors>
      <transport_descriptor>
        <transport_id>frames_in_memory</transport_id>
        <type>SHM</type>
        <maxMessageSize>8388608</maxMessageSize>
        <segment_size>67108864</segment_size>
        <!-- Long enough that a lease, below, mostly ends first. -->
        <healthy_check_timeout_ms>2000</healthy_check_timeout_ms>
      </transport_descriptor>
      <transport_descriptor>
        <transport_id>network</transport_id>
        <type>UDPv4</type>
        <interfaceWhiteList>
          <address>127.0.0.1</address>
        </interfaceWhiteList>
      </transport_descriptor>
    </transport_descriptors>
    <participant profile_name="uie_ros" is_default_profile="true">
      <rtps>
        <userTransports>
          <transport_id>frames_in_memory</transport_id>
          <transport_id>network</transport_id>
        </userTransports>
        <useBuiltinTransports>false</useBuiltinTransports>
        <!-- A process that freezes or is killed is written to until its lease ends, and each such
             write can deadlock Fast DDS for 2 s. The stock lease is 20 s. -->
        <builtin>
          <discovery_config>
            <leaseDuration>
              <sec>3</sec>
              <nanosec>0</nanosec>
            </leaseDuration>
            <leaseAnnouncement>
              <sec>0</sec>
              <nanosec>500000000</nanosec>
            </leaseAnnouncement>
          </discovery_config>
        </builtin>
      </rtps>
    </participant>
  </profiles>
</dds>

<?xml version="1.0" encoding="UTF-8"?>
<!-- Stock Fast DDS has half a megabyte of shared memory, and a 1080p frame is six. -->
<dds xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <profiles>
    <transport_descriptors>
      <transport_descriptor>
        <transport_id>frames_in_memory</transport_id>
        <type>SHM</type>
        <maxMessageSize>8388608</maxMessageSize>
        <segment_size>67108864</segment_size>
      </transport_descriptor>
      <!-- For the topside. -->
      <transport_descriptor>
        <transport_id>network</transport_id>
        <type>UDPv4</type>
      </transport_descriptor>
    </transport_descriptors>
    <participant profile_name="uie_ros" is_default_profile="true">
      <rtps>
        <userTransports>
          <transport_id>frames_in_memory</transport_id>
          <transport_id>network</transport_id>
        </userTransports>
        <useBuiltinTransports>false</useBuiltinTransports>
      </rtps>
    </participant>
  </profiles>
</dds>

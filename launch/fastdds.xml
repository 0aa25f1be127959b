<?xml version="1.0" encoding="UTF-8"?>
<!--
  Fast DDS shares 512 kB between processes by default, less than one camera frame, so best-effort
  frames get lost. Give this file to the camera driver too: include large_frames.launch.py before it, or set
  FASTRTPS_DEFAULT_PROFILES_FILE (Jazzy) and FASTDDS_DEFAULT_PROFILES_FILE (later releases) to this file.
-->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_shared_memory</transport_id>
      <type>SHM</type>
      <segment_size>67108864</segment_size>
      <port_queue_capacity>4096</port_queue_capacity>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="cefito" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>large_shared_memory</transport_id>
      </userTransports>
    </rtps>
  </participant>
  <!-- A server drops its answer if it has not discovered a new client within this time, by default 0.1 s. -->
  <data_writer profile_name="service">
    <qos>
      <reliability>
        <kind>RELIABLE</kind>
        <max_blocking_time>
          <sec>3</sec>
          <nanosec>0</nanosec>
        </max_blocking_time>
      </reliability>
    </qos>
  </data_writer>
</profiles>

"""The names of topics and of their types."""

import re

CAMERA = "camera/image_raw"
ENHANCED = "camera/image_enhanced"
CAMERA_PREVIEW = "camera/image_preview/compressed"
SONAR = "sonar/image_raw"
PORT, STARBOARD, PINGS = "sonar/port", "sonar/starboard", "sonar/pings"
SONAR_INPUTS = (SONAR, PORT, STARBOARD, PINGS)
RANGE, ALTITUDE, ODOMETRY, FIX, IMU = NAVIGATION = ("sonar/range", "altitude", "odom", "fix", "imu")
LABELS = "sonar/labels"
WATERFALL = "sonar/waterfall"
OVERLAY = "sonar/overlay"
SONAR_PREVIEW = "sonar/preview/compressed"
CONTACTS = "sonar/contacts"
MARKERS = "sonar/markers"
FIX_FRAME = "sonar_enu"  # of contacts that are located by a fix
COMPRESSED = "/compressed"
TRANSPORT = re.compile(r"/(compressed|compressedDepth|ffmpeg|foxglove|h26[45])$")
IMAGE, COMPRESSED_IMAGE = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
RANGE_TYPE = "sensor_msgs/msg/Range"
NAVIGATION_TYPES = {
    ODOMETRY: "nav_msgs/msg/Odometry",
    FIX: "sensor_msgs/msg/NavSatFix",
    IMU: "sensor_msgs/msg/Imu",
}
VIDEO_TYPES = ("FFMPEGPacket", "CompressedVideo")  # whatever their package


def holds_pictures(type_name: str) -> bool:
    return type_name in (IMAGE, COMPRESSED_IMAGE) or type_name.endswith(VIDEO_TYPES)


def without_transport(topic: str) -> str:
    return TRANSPORT.sub("", topic) or topic


def enhanced_beside(camera_topic: str, output: str = ENHANCED) -> str:
    """A sibling of the input, as `camera_info` is, which no other camera's output shares."""
    parent, slash, camera = without_transport(camera_topic).rpartition("/")
    word, *transport = output.removeprefix("camera/image_").partition("/")
    # `image_raw` has the name that the rule would give to `image`.
    exceptions = {"image_raw": f"image_{word}", "image": f"{word}_image"}
    return "".join([parent, slash, exceptions.get(camera, f"{camera}_{word}"), *transport])

"""Topic names."""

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


def enhanced_beside(camera_topic: str, output: str = ENHANCED) -> str:
    """A camera's outputs are siblings of its input, as `camera_info` is."""
    parent, slash, _ = (TRANSPORT.sub("", camera_topic) or camera_topic).rpartition("/")
    return parent + slash + output.removeprefix("camera/")

"""Topic names."""

CAMERA = "camera/image_raw"
ENHANCED = "camera/image_enhanced"
SONAR = "sonar/image_raw"
PORT, STARBOARD, PINGS = "sonar/port", "sonar/starboard", "sonar/pings"
SONAR_INPUTS = (SONAR, PORT, STARBOARD, PINGS)
RANGE, ALTITUDE, ODOMETRY, FIX, IMU = NAVIGATION = ("sonar/range", "altitude", "odom", "fix", "imu")
LABELS = "sonar/labels"
WATERFALL = "sonar/waterfall"
OVERLAY = "sonar/overlay"
CONTACTS = "sonar/contacts"
MARKERS = "sonar/markers"
FIX_FRAME = "sonar_enu"  # of contacts that are located by a fix
COMPRESSED = "/compressed"


def enhanced_beside(camera_topic: str) -> str:
    """The enhanced topic is a sibling of its input, as `camera_info` is."""
    parent, slash, _ = camera_topic.removesuffix(COMPRESSED).rpartition("/")
    return f"{parent}{slash}image_enhanced"

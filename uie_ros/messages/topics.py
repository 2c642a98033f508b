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
    """A sibling of the input, as `camera_info` is, which no other camera's output shares."""
    parent, slash, camera = (TRANSPORT.sub("", camera_topic) or camera_topic).rpartition("/")
    word, *transport = output.removeprefix("camera/image_").partition("/")
    # `image_raw` has the name that the rule would give to `image`.
    exceptions = {"image_raw": f"image_{word}", "image": f"{word}_image"}
    return "".join([parent, slash, exceptions.get(camera, f"{camera}_{word}"), *transport])

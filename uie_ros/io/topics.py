"""Topic names."""

CAMERA = "camera/image_raw"
ENHANCED = "camera/image_enhanced"
SONAR = "sonar/image_raw"
LABELS = "sonar/labels"
WATERFALL = "sonar/waterfall"
OVERLAY = "sonar/overlay"
COMPRESSED = "/compressed"


def enhanced_beside(camera_topic: str) -> str:
    """The enhanced topic is a sibling of its input, as `camera_info` is."""
    parent, slash, _ = camera_topic.removesuffix(COMPRESSED).rpartition("/")
    return f"{parent}{slash}image_enhanced"

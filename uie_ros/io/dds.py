"""The shipped Fast DDS profiles."""

from collections.abc import Mapping
from pathlib import Path

CONFIG = Path(__file__).parent.parent / "config"
PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")


def profile_settings(environment: Mapping[str, str]) -> dict[str, str]:
    """The variables that select a shared-memory profile, unless the user has chosen a profile."""
    if any(environment.get(name) for name in PROFILE_VARIABLES):
        return {}
    # A profile's own UDP transport is added to ROS's, so the usual one would undo these settings.
    stays_here = environment.get("ROS_LOCALHOST_ONLY") == "1" or (
        environment.get("ROS_AUTOMATIC_DISCOVERY_RANGE") == "LOCALHOST"
        and not environment.get("ROS_STATIC_PEERS")
    )
    profile = CONFIG / ("fastdds_loopback.xml" if stays_here else "fastdds.xml")
    return dict.fromkeys(PROFILE_VARIABLES, str(profile))

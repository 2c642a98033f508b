"""The shipped Fast DDS profiles, and an environment in which nodes reach only each other."""

import os
from collections.abc import Mapping
from pathlib import Path

CONFIG = Path(__file__).parent.parent / "config"
PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
# Each of these can point DDS at another machine, or change how it is found.
_OUTWARD = (
    "ROS_STATIC_PEERS",
    "ROS_DISCOVERY_SERVER",
    *PROFILE_VARIABLES,
    "CYCLONEDDS_URI",
    "RMW_IMPLEMENTATION",
)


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


def isolated_environment(environment: Mapping[str, str], log_folder: Path) -> dict[str, str]:
    """Loopback only, in a domain that is neither the default nor the one in use."""
    domains = [str(n) for n in range(30, 100) if str(n) != environment.get("ROS_DOMAIN_ID")]
    kept = {name: value for name, value in environment.items() if name not in _OUTWARD}
    if environment.get("ROS_DISTRO") == "humble":
        kept["ROS_LOCALHOST_ONLY"] = "1"
    else:
        kept.pop("ROS_LOCALHOST_ONLY", None)
    return kept | {
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
        "ROS_DOMAIN_ID": domains[os.getpid() % len(domains)],
        "ROS_LOG_DIR": str(log_folder),
    }

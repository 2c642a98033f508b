"""An environment in which ROS nodes can reach only each other."""

import os
from collections.abc import Mapping
from pathlib import Path

from uie_ros.io.dds import PROFILE_VARIABLES

# Each of these can point DDS at another machine, or change how it is found.
_OUTWARD = (
    "ROS_STATIC_PEERS",
    "ROS_DISCOVERY_SERVER",
    *PROFILE_VARIABLES,
    "CYCLONEDDS_URI",
    "RMW_IMPLEMENTATION",
)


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

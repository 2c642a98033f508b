"""The torch modules: the one definition of each model."""

from typing import Any

from torch import nn

from uie_ros.networks.apply_grid import ApplyGrid
from uie_ros.networks.grid_predictor import GridPredictor
from uie_ros.networks.sonar_fcn import SonarFcn

_NETWORKS = {"apply_grid": ApplyGrid, "grid_predictor": GridPredictor, "sonar_fcn": SonarFcn}


def build(name: str, settings: dict[str, Any]) -> nn.Module:
    """The untrained network that a bundle's card describes."""
    return _NETWORKS[name](**settings)

"""The torch modules: the one definition of each model."""

from typing import Any

from torch import nn

from uie_ros.networks.apply_grid import ApplyGrid
from uie_ros.networks.attention_gan import AttentionGenerator
from uie_ros.networks.bcgan import BoostedGenerator
from uie_ros.networks.grid_predictor import GridPredictor
from uie_ros.networks.lowlight_gan import LowLightGenerator
from uie_ros.networks.sonar_fcn import SonarFcn

_NETWORKS = {
    "apply_grid": ApplyGrid,
    "attention_gan": AttentionGenerator,
    "bcgan": BoostedGenerator,
    "grid_predictor": GridPredictor,
    "lowlight_gan": LowLightGenerator,
    "sonar_fcn": SonarFcn,
}


def build(name: str, settings: dict[str, Any]) -> nn.Module:
    """The untrained network that a bundle's card describes."""
    return _NETWORKS[name](**settings)

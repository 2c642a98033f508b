"""Measures of pictures (RGB uint8), of videos, and of label masks."""

from uie_ros.metrics.agreement import accuracy, kappa
from uie_ros.metrics.entropy import entropy
from uie_ros.metrics.feature_matches import feature_matches
from uie_ros.metrics.flicker import flicker
from uie_ros.metrics.iou import iou
from uie_ros.metrics.niqe import niqe
from uie_ros.metrics.psnr import psnr
from uie_ros.metrics.ssim import ssim
from uie_ros.metrics.uciqe import uciqe
from uie_ros.metrics.uiqm import uicm, uiconm, uiqm, uism

__all__ = [
    "accuracy",
    "entropy",
    "feature_matches",
    "flicker",
    "iou",
    "kappa",
    "niqe",
    "psnr",
    "ssim",
    "uciqe",
    "uicm",
    "uiconm",
    "uiqm",
    "uism",
]

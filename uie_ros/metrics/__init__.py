"""Measures of pictures (RGB uint8), of videos, and of label masks."""

from uie_ros.metrics.masks import accuracy, iou, kappa
from uie_ros.metrics.niqe import niqe
from uie_ros.metrics.pictures import entropy, psnr, ssim
from uie_ros.metrics.uciqe import uciqe
from uie_ros.metrics.uiqm import uicm, uiconm, uiqm, uism
from uie_ros.metrics.video import feature_matches, flicker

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

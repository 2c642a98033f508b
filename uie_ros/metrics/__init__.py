"""Measures of pictures (RGB uint8), of videos, and of label masks."""

from uie_ros.metrics.masks import accuracy, iou, kappa
from uie_ros.metrics.niqe import niqe
from uie_ros.metrics.pictures import entropy, feature_matches, flicker, psnr, ssim
from uie_ros.metrics.underwater import uciqe, uicm, uiconm, uiqm, uism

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

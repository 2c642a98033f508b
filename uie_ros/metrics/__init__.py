"""Measures of pictures (RGB uint8), of videos, and of label masks."""

from uie_ros.metrics.feature_matches import feature_matches
from uie_ros.metrics.flicker import flicker
from uie_ros.metrics.iou import iou
from uie_ros.metrics.psnr import psnr
from uie_ros.metrics.ssim import ssim

__all__ = ["feature_matches", "flicker", "iou", "psnr", "ssim"]

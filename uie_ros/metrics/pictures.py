"""The classical measures: of a picture, against a reference, and of successive frames."""

from collections.abc import Iterable

import cv2
import numpy as np

from uie_ros.errors import InputError
from uie_ros.metrics.checks import Picture, checked, checked_pair

SSIM_WINDOW = 7


def psnr(picture: Picture, reference: Picture) -> float:
    """In dB, over all three channels. Equal pictures give OpenCV's ceiling of 361."""
    return cv2.PSNR(*checked_pair(picture, reference, "PSNR"))


def ssim(picture: Picture, reference: Picture) -> float:
    """Structural similarity, as the mean over the three channels."""
    from skimage.metrics import structural_similarity

    pair = checked_pair(picture, reference, "SSIM", SSIM_WINDOW)
    return float(structural_similarity(*pair, channel_axis=2))


def entropy(rgb: Picture) -> float:
    """Of the BT.601 grey levels, in bits: 0 to 8."""
    grey = cv2.cvtColor(checked(rgb, "entropy"), cv2.COLOR_RGB2GRAY)
    counts = cv2.calcHist([grey], [0], None, [256], [0, 256]).astype(float)
    shares = counts[counts > 0] / counts.sum()
    return float(shares @ np.log2(1 / shares))


def flicker(frames: Iterable[Picture]) -> float:
    """The mean absolute second difference of the frames' channel means, in grey levels."""
    if not isinstance(frames, Iterable):
        raise InputError("flicker takes a sequence of frames")
    means = np.array([cv2.mean(checked(frame, "flicker"))[:3] for frame in frames])
    if len(means) < 3:
        raise InputError(f"flicker needs three frames or more, not {len(means)}")
    return float(np.abs(np.diff(means, 2, axis=0)).mean())


def feature_matches(first: Picture, second: Picture) -> int:
    """Cross-checked matches of 2000 ORB features that fit one homography within 2 pixels."""
    frames = [checked(frame, "feature_matches", 2) for frame in (first, second)]
    orb = cv2.ORB.create(2000)
    (points, codes), (later_points, later_codes) = (
        orb.detectAndCompute(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), None) for frame in frames
    )
    if codes is None or later_codes is None:
        return 0
    matches = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(codes, later_codes)
    if len(matches) < 4:
        return 0
    before = np.array([points[match.queryIdx].pt for match in matches])
    after = np.array([later_points[match.trainIdx].pt for match in matches])
    homography, inliers = cv2.findHomography(before, after, cv2.RANSAC, 2.0)
    return 0 if homography is None else int(inliers.sum())

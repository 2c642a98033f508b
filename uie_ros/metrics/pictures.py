"""What measures of pictures take, and the classical ones: alone, in pairs, and over time."""

from collections.abc import Iterable

import cv2
import numpy as np

from uie_ros.errors import InputError
from uie_ros.kernels import Bytes, kernel, read_only

SSIM_WINDOW = 7

fast_kernel = kernel(nogil=True, fastmath=True, error_model="numpy")


def checked(rgb: Bytes, measure: str, least_side: int = 1) -> Bytes:
    """C-contiguous and read-only, so that each kernel is compiled once."""
    if not isinstance(rgb, np.ndarray) or rgb.dtype != np.uint8 or rgb.shape[2:] != (3,):
        raise InputError(f"{measure} takes an H x W x 3 uint8 RGB array")
    if min(rgb.shape[:2]) < least_side:
        raise InputError(f"{measure} needs a picture of {least_side}x{least_side} pixels or more")
    return read_only(np.ascontiguousarray(rgb))


def _checked_pair(
    picture: Bytes, reference: Bytes, measure: str, least_side: int = 1
) -> tuple[Bytes, Bytes]:
    first, second = (checked(one, measure, least_side) for one in (picture, reference))
    if first.shape != second.shape:
        raise InputError(f"{measure} needs one size, not {first.shape} and {second.shape}")
    return first, second


def psnr(picture: Bytes, reference: Bytes) -> float:
    """In dB, over all three channels. Equal pictures give OpenCV's ceiling of 361."""
    return cv2.PSNR(*_checked_pair(picture, reference, "PSNR"))


def ssim(picture: Bytes, reference: Bytes) -> float:
    """Structural similarity, as the mean over the three channels."""
    from skimage.metrics import structural_similarity

    pair = _checked_pair(picture, reference, "SSIM", SSIM_WINDOW)
    return float(structural_similarity(*pair, channel_axis=2))


def entropy(rgb: Bytes) -> float:
    """Of the BT.601 grey levels, in bits: 0 to 8."""
    grey = cv2.cvtColor(checked(rgb, "entropy"), cv2.COLOR_RGB2GRAY)
    counts = cv2.calcHist([grey], [0], None, [256], [0, 256]).astype(float)
    shares = counts[counts > 0] / counts.sum()
    return float(shares @ np.log2(1 / shares))


def flicker(frames: Iterable[Bytes]) -> float:
    """The mean absolute second difference of the frames' channel means, in grey levels."""
    if not np.iterable(frames):
        raise InputError("flicker takes a sequence of frames")
    means = np.array([cv2.mean(checked(frame, "flicker"))[:3] for frame in frames])
    if len(means) < 3:
        raise InputError(f"flicker needs three frames or more, not {len(means)}")
    return float(np.abs(np.diff(means, 2, axis=0)).mean())


def feature_matches(first: Bytes, second: Bytes) -> int:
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

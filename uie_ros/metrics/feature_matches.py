"""How much two frames offer visual odometry."""

import cv2
import numpy as np
from numpy.typing import NDArray


def feature_matches(first: NDArray[np.uint8], second: NDArray[np.uint8]) -> int:
    """Cross-checked matches of 2000 ORB features that fit one homography within 2 pixels."""
    orb = cv2.ORB.create(2000)
    (points, codes), (later_points, later_codes) = (
        orb.detectAndCompute(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), None)
        for frame in (first, second)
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

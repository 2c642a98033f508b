"""A time for smoothing by, from cameras whose stamps may not advance."""


class FrameClock:
    """Follows the stamps, and while they stand still, the frames' times of arrival."""

    def __init__(self) -> None:
        self._stamp: float | None = None
        self._stamp_arrived_s = 0.0

    def __call__(self, stamp: float, arrived_s: float) -> float:
        if stamp != self._stamp:
            self._stamp, self._stamp_arrived_s = stamp, arrived_s
        return stamp + (arrived_s - self._stamp_arrived_s)

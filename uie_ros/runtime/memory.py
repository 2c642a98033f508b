"""Keeping the memory that frames pass through."""

import ctypes
from contextlib import suppress

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8  # from glibc's malloc.h
LARGEST_KEPT = 32 << 20  # glibc's most, and enough for a 4K frame
FRAME_BYTES = 3 * 1920 * 1080
FRAMES_IN_FLIGHT = 12  # copies, in DDS and in the node


def keep_freed_frames() -> None:
    """glibc gives a freed frame back to the kernel, and the next one faults in page by page.

    Call it before any thread starts.
    """
    with suppress(AttributeError):  # another C library
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_THRESHOLD, LARGEST_KEPT)
        mallopt(M_TRIM_THRESHOLD, 4 * LARGEST_KEPT)
        mallopt(M_ARENA_MAX, 1)


def touch_frames() -> None:
    """Fault in the memory that the first frames need, or they are slow enough to be overtaken."""
    frames = [b"\1" * FRAME_BYTES for _ in range(FRAMES_IN_FLIGHT)]
    frames.clear()

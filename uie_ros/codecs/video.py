"""FFmpeg's decoded frames as RGB, for video files and camera topics alike."""

from contextlib import suppress
from fractions import Fraction
from typing import Any

import av
import numpy as np
from av.filter import Graph
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from uie_ros.parameters import MOST_PIXELS

PIXEL_LIMIT = {"max_pixels": str(MOST_PIXELS)}  # for FFmpeg's decoders
UNREADABLE = f"is damaged, or is past the limit of {MOST_PIXELS:,} pixels"
HDR_TRANSFERS, WIDE_PRIMARIES = (16, 18), (9, 11, 12)  # H.273: PQ, HLG; BT.2020, P3


def fraction(ratio: Any) -> Fraction:
    """PyAV's versions differ in their type for ratios."""
    return Fraction(ratio.numerator, ratio.denominator)


class Filters:
    """A chain of FFmpeg's filters, built again when it or the form of the frames changes."""

    def __init__(self) -> None:
        self._built: tuple[str, ...] = ()

    def __call__(self, frame: Any, *chain: str) -> list[Any]:
        if isinstance(frame, av.AudioFrame):
            form = f"sample_rate={frame.sample_rate}:sample_fmt={frame.format.name}"
            source, sink = f"abuffer={form}:channel_layout={frame.layout.name}", "abuffersink"
        else:
            form = f"video_size={frame.width}x{frame.height}:pix_fmt={frame.format.name}"
            colour = f"colorspace={frame.colorspace}:range={frame.color_range}"
            source, sink = f"buffer={form}:{colour}", "buffersink"
        chain = (f"{source}:time_base={fraction(frame.time_base or 1)}", *chain, sink)
        if chain != self._built:
            self._graph, self._built = Graph(), chain
            self._graph.link_nodes(*(self._graph.add(*each.split("=", 1)) for each in chain))
            self._graph.configure()
        self._graph.push(frame)
        results = []
        with suppress(av.BlockingIOError):
            while True:
                results.append(self._graph.pull())
        return results


class ToRgb:
    """Any decoded frame as 8-bit BT.709: HDR is tone-mapped, and alpha is laid over black."""

    def __init__(self, threads: int = 0) -> None:
        self._threads, self._filters, self._scaler = threads, Filters(), VideoReformatter()

    def __call__(self, frame: av.VideoFrame) -> NDArray[np.uint8]:
        form = "rgba" if has_alpha(frame) else "rgb24"
        if (is_hdr := frame.color_trc in HDR_TRANSFERS) or frame.color_primaries in WIDE_PRIMARIES:
            intent = "perceptual" if is_hdr else "relative_colorimetric"
            scale = f"scale=interl=-1:out_transfer=bt709:out_primaries=bt709:intent={intent}"
            (frame,) = self._filters(frame, scale, f"format={form}")
        elif frame.interlaced_frame:  # only the filter keeps the two fields' colours apart
            (frame,) = self._filters(frame, "scale=interl=1", f"format={form}")
        else:
            frame = self._scaler.reformat(frame, format=form, threads=self._threads)
        pixels: Any = frame.to_ndarray()
        if form == "rgba":
            pixels = (pixels[..., :3].astype(np.uint16) * pixels[..., 3:] + 127) // 255
        return np.asarray(pixels, np.uint8)


def has_alpha(frame: av.VideoFrame) -> bool:
    return frame.format.has_palette or any(each.is_alpha for each in frame.format.components)

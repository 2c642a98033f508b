"""What the recipes of camera models share: they are scored and shown as users will run them."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from uie_ros.camera.adjustments import kept_grey
from uie_ros.camera.grid import Grid, Rgb
from uie_ros.camera.passes.fused import apply_grid
from uie_ros.camera.thumbnail import Thumbnail, thumbnail_of
from uie_ros.runtime.bundle import Arrays
from uie_ros.simulation.fields import random_field
from uie_ros.simulation.water import capture, submerge
from uie_ros.training.core.recipe import Preview, Recipe

SHOWN = 5
MOST_SCORED = 60


class CameraRecipe(Recipe):
    kind = "camera"
    shown: Sequence[Rgb]  # frames to preview, set aside from training where there were enough

    @abstractmethod
    def grid_for(self, frame: Rgb, thumbnail: Thumbnail) -> Grid: ...

    def run(self, inputs: Arrays) -> NDArray[Any]:
        device = next(self.network.parameters()).device
        tensors = {name: torch.from_numpy(values).to(device) for name, values in inputs.items()}
        return self.network(**tensors).cpu().numpy()

    def enhanced(self, frame: Rgb) -> Rgb:
        thumbnail = thumbnail_of(frame)
        return apply_grid(frame, kept_grey(self.grid_for(frame, thumbnail), thumbnail))

    def preview(self) -> Preview:
        return [(frame, self.enhanced(frame)) for frame in spread(self.shown, SHOWN)]

    def scored(
        self, frames: Sequence[Rgb], measures: Mapping[str, Callable[[Rgb], float]]
    ) -> dict[str, float]:
        """The mean of each measure that needs no reference."""
        results = [self.enhanced(frame) for frame in spread(frames, MOST_SCORED)]
        return {
            name: float(np.mean([measure(result) for result in results]))
            for name, measure in measures.items()
            if results
        }


def spread(items: Sequence[Any], most: int) -> list[Any]:
    """At most so many, evenly from first to last."""
    return [items[at] for at in np.linspace(0, len(items) - 1, min(most, len(items)), dtype=int)]


def probe_frame() -> Rgb:
    rng = np.random.default_rng(0)
    scene = np.stack([0.5 + 0.2 * random_field(rng, (128, 128), 12) for _ in range(3)], -1)
    return capture(submerge(scene, 4, "3", (0.1, 0.5, 0.4)), rng, 1)

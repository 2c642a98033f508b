"""What a run shows of itself: TensorBoard's curves and pictures, and a before-and-after sheet."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.utils.tensorboard import SummaryWriter

from uie_ros.camera.grid import Rgb
from uie_ros.evaluation.before_after import fitted_size, side_by_side
from uie_ros.io.pictures import write_image
from uie_ros.training.core.recipe import Preview, Recipe

SHEET = "before_after.png"
CURVES_EVERY = 20  # steps
CELL = 400  # pixels along a picture's longer side


class Journal:
    """It writes only in the process that `writes`, and nothing before `open`."""

    def __init__(self, folder: Path, writes: bool, before: Preview) -> None:
        self.folder, self._writes, self._before = folder, writes, before
        self._board: SummaryWriter | None = None

    def open(self, step: int) -> None:
        """TensorBoard hides whatever an earlier run wrote after `step`."""
        if self._writes:
            self._board = SummaryWriter(self.folder, purge_step=step, flush_secs=10)

    def close(self) -> None:
        if self._board:
            self._board.close()

    def losses(self, step: int, loss: float, parts: Mapping[str, Tensor]) -> None:
        if step % CURVES_EVERY == 1:
            values = {name: part.mean().item() for name, part in parts.items()}
            self.scalars("loss", step, {"total": loss, **values})

    def scalars(self, group: str, step: int, values: Mapping[str, float]) -> None:
        if self._board:
            for name, value in values.items():
                self._board.add_scalar(f"{group}/{name}", value, step)

    def pictures(self, step: int, recipe: Recipe) -> Path | None:
        """Show the recipe's preview beside the one that it started with; return the sheet."""
        if not self._board or not self._before:
            return None
        was_training = recipe.training
        with torch.no_grad():
            after = recipe.eval().preview()
        recipe.train(was_training)
        sheet = np.vstack([*map(_row, self._before, after)])
        self._board.add_image("input, start, trained", sheet, step, dataformats="HWC")
        write_image(self.folder / SHEET, sheet)
        return self.folder / SHEET


def _row(before: tuple[Rgb, Rgb], after: tuple[Rgb, Rgb]) -> Rgb:
    panels = {"input": before[0], "start": before[1], "trained": after[1]}
    return side_by_side(panels, (CELL, fitted_size(before[0], CELL)[1]))

"""What a run shows of itself: TensorBoard's curves and pictures, and a before-and-after sheet."""

from collections.abc import Mapping
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.tensorboard import SummaryWriter

from uie_ros.io.pictures import write_image
from uie_ros.training.core.datasets import Frame
from uie_ros.training.core.recipe import Preview, Recipe

SHEET = "before_after.png"
CURVES_EVERY = 20  # steps
CELL_WIDTH = 400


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
        rows = [
            np.hstack([_cell(source, "input"), _cell(start, "start"), _cell(result, "trained")])
            for (source, start), (_, result) in zip(self._before, after, strict=True)
        ]
        sheet = np.vstack(rows)
        self._board.add_image("input, start, trained", sheet, step, dataformats="HWC")
        write_image(self.folder / SHEET, sheet)
        return self.folder / SHEET


def _cell(picture: Frame, title: str) -> Frame:
    height = np.clip(CELL_WIDTH * picture.shape[0] // picture.shape[1], 40, 2 * CELL_WIDTH)
    cell = cv2.resize(picture, (CELL_WIDTH, int(height)), interpolation=cv2.INTER_AREA)
    cv2.rectangle(cell, (0, 0), (70, 20), (0, 0, 0), cv2.FILLED)
    return cv2.putText(cell, title, (5, 15), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (255, 255, 255))

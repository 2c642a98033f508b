"""The full-size pass. `camera/passes/fused.py` is its twin for the CPU."""

import torch
from torch import Tensor, nn
from torch.nn import functional


def tone(values: Tensor, lift: Tensor) -> Tensor:
    """A curve through (0, 0) and (1, 1) whose slope at black is 1 + lift."""
    lifted = lift * values
    return (values + lifted) / (1 + lifted)


def shade(frame: Tensor, blurred: Tensor, grid: Tensor, rows: Tensor, columns: Tensor) -> Tensor:
    """Apply grids to N x 3 x H x W frames of 0 to 1, and leave the result unclipped.

    `rows` (N x H) and `columns` (N x W) place each pixel among the grid's nodes.
    """
    down = _node_weights(rows, grid.shape[2])
    across = _node_weights(columns, grid.shape[3]).transpose(2, 3)
    detail, limit, lift, *terms = (down @ (part @ across) for part in _by_term(grid))
    # The limit keeps edges sharp while noise is smoothed, and free of halos when sharpened.
    fine = torch.clamp(frame - blurred, -limit, limit)
    toned = tone((frame + detail * fine).relu(), lift)
    *mix, square, offset = terms
    result = torch.addcmul(offset, square, toned * toned)
    for weights, channel in zip(mix, toned.split(1, dim=1), strict=True):
        result = torch.addcmul(result, weights, channel)
    return result


def _by_term(grid: Tensor) -> list[Tensor]:
    """Detail, limit and lift; then, for all three outputs: red, green, blue, square and offset."""
    return [grid[:, :1], grid[:, 1:2], grid[:, 2:3], *(grid[:, 3 + term :: 5] for term in range(5))]


def _node_weights(positions: Tensor, nodes: int) -> Tensor:
    places = torch.arange(int(nodes), dtype=positions.dtype, device=positions.device)
    return (1 - (positions[:, None, :, None] - places).abs()).relu()


class ApplyGrid(nn.Module):
    """H x W x 3 uint8 in and out."""

    binomial: Tensor

    def __init__(self) -> None:
        super().__init__()
        taps = torch.tensor([1.0, 4.0, 6.0, 4.0, 1.0]) / 16
        self.register_buffer("binomial", torch.outer(taps, taps).repeat(3, 1, 1, 1))

    def forward(
        self, frame: Tensor, grid: Tensor, rows: Tensor, columns: Tensor, strength: Tensor
    ) -> Tensor:
        levels = frame.float().permute(2, 0, 1)[None]
        padded = functional.pad(levels, [2, 2, 2, 2], mode="replicate")
        blurred = functional.conv2d(padded, self.binomial, groups=3)
        shaded = shade(levels / 255, blurred / 255, grid[None], rows[None], columns[None])
        blended = levels + strength * (shaded.clamp(0, 1) * 255 - levels)
        return (blended + 0.5).floor()[0].permute(1, 2, 0).to(torch.uint8)

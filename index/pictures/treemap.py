"""Tiles whose areas are in proportion to their sizes, and as near to square as may be."""

from collections.abc import Sequence
from typing import NamedTuple

# The usual width over height. Tiles are given in percent, so the chart fits any width with its text at full size.
ASPECT = 3.0


class Tile(NamedTuple):
    x: float
    y: float
    width: float
    height: float


def tiles(sizes: Sequence[int]) -> list[Tile]:
    """One for each size. The sizes are positive, and the largest come first."""
    total = sum(sizes)
    areas = [size * ASPECT / total for size in sizes]
    x, y, width, height = 0.0, 0.0, ASPECT, 1.0
    found = []
    while areas:
        side, count = min(width, height), 1
        while count < len(areas) and _worst(areas[: count + 1], side) <= _worst(areas[:count], side):
            count += 1
        row, areas = areas[:count], areas[count:]
        thickness, offset, is_column = sum(row) / side, 0.0, width >= height
        for area in row:
            length = area / thickness
            found.append((x, y + offset, thickness, length) if is_column else (x + offset, y, length, thickness))
            offset += length
        if is_column:
            x, width = x + thickness, width - thickness
        else:
            y, height = y + thickness, height - thickness
    scales = (100 / ASPECT, 100, 100 / ASPECT, 100)
    return [Tile(*(round(part * scale, 2) for part, scale in zip(tile, scales, strict=True))) for tile in found]


def _worst(row: list[float], side: float) -> float:
    """The most stretched tile's ratio, were `row` laid along `side`."""
    square = (sum(row) / side) ** 2
    return max(row[0] / square, square / row[-1])

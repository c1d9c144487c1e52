"""The geometry of column charts, in per cent of the picture, so that it fills any width. Pure."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

LEFT, TOP, BOTTOM = 8, 6, 88
MAX_LABELS = 6
UNITS = (("d", 86_400), ("h", 3600), ("min", 60), ("s", 1))


class Column(NamedTuple):
    series: str
    title: str
    x: float
    y: float
    width: float
    height: float


class Chart(NamedTuple):
    columns: list[Column]
    # Each with its place and its text.
    levels: list[tuple[float, str]]
    labels: list[tuple[float, str]]
    series: list[str]


def duration(seconds: float) -> str:
    name, length = next((unit for unit in UNITS if seconds >= unit[1]), UNITS[-1])
    return f"{round(seconds / length, 1):g} {name}"


def _ceiling(most: float, unit: int) -> float:
    """A round number whose half is round too."""
    half = max(most / unit / 2, 1)
    power = 10.0 ** math.floor(math.log10(half))
    return 2 * unit * power * math.ceil(half / power)


def columns(labels: Sequence[str], series: Mapping[str, Sequence[float]], *, of_seconds: bool = False) -> Chart:
    spell: Callable[[float], str] = duration if of_seconds else "{:,.0f}".format
    most = max((value for values in series.values() for value in values), default=0)
    top = _ceiling(most, next((length for _, length in UNITS if of_seconds and most >= length), 1))
    slot = (100 - LEFT - 2) / len(labels)
    width = slot * 0.8 / len(series)
    drawn = []
    for order, (name, values) in enumerate(series.items()):
        for period, value in enumerate(values):
            if value:
                # Never so thin that something looks like nothing.
                height, x = max(value / top * (BOTTOM - TOP), 0.6), LEFT + slot * (period + 0.1) + width * order
                place = (round(number, 2) for number in (x, BOTTOM - height, width, height))
                drawn.append(Column(name, f"{labels[period]}: {spell(value)} {name}", *place))
    levels = [(BOTTOM - share * (BOTTOM - TOP), spell(share * top)) for share in (0, 0.5, 1)]
    shown = range(len(labels) - 1, -1, -math.ceil(len(labels) / MAX_LABELS))
    return Chart(drawn, levels, [(round(LEFT + slot * (at + 0.5), 2), labels[at]) for at in shown], list(series))

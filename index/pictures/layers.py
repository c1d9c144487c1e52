"""Dependencies, which may hold cycles, as layers in which few of them point up."""

from collections.abc import Mapping
from itertools import product
from typing import NamedTuple

Pair = tuple[str, str]


class Layers(NamedTuple):
    # What nothing depends on comes first.
    layers: list[list[str]]
    # The downward dependencies that no chain of others implies.
    direct: list[Pair]
    upward: list[Pair]


def in_layers(weights: Mapping[Pair, int]) -> Layers:
    """`weights` says how much the first of each pair depends on the second."""
    order = _ordered(weights)
    place = {name: number for number, name in enumerate(order)}
    below = {name: [end for end in order[place[name] + 1 :] if (name, end) in weights] for name in order}
    reach: dict[str, set[str]] = {}
    height: dict[str, int] = {}
    direct: list[Pair] = []
    for name in reversed(order):
        implied = {further for end in below[name] for further in reach[end]}
        direct += [(name, end) for end in below[name] if end not in implied]
        reach[name] = implied | set(below[name])
        height[name] = max((height[end] + 1 for end in below[name]), default=0)
    levels = sorted(set(height.values()), reverse=True)
    layers = [[name for name in order if height[name] == level] for level in levels]
    return Layers(layers, direct, sorted(pair for pair in weights if place[pair[0]] > place[pair[1]]))


def _ordered(weights: Mapping[Pair, int]) -> list[str]:
    """Take what nothing else depends on but through a cycle, and of that what depends most on the rest."""
    left = sorted({name for pair in weights for name in pair})
    order: list[str] = []
    while left:
        reach = {name: {name, *(other for other in left if (name, other) in weights)} for name in left}
        for middle, name in product(left, left):
            if middle in reach[name]:
                reach[name] |= reach[middle]
        burdens = []
        for name in left:
            if all(other in reach[name] for other in left if name in reach[other]):
                needed = sum(weights.get((other, name), 0) for other in left)
                needs = sum(weights.get((name, other), 0) for other in left)
                burdens.append((needed / (needed + needs + 1), name))
        order.append(min(burdens)[1])
        left.remove(order[-1])
    return order

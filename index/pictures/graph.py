"""Boxes in layers, with arrows from earlier layers to later ones that never cross a box."""

from collections.abc import Hashable, Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

# Of the 12 px monospace font in a box.
CHARACTER_WIDTH = 7.3
MAX_CHARACTERS = 35
MAX_NOTE_CHARACTERS = 40
BOX_HEIGHT = 40
PADDING = 10
GAP = 10
SWEEPS = 4


class Node(NamedTuple):
    key: Hashable
    title: str
    note: str = ""
    link: str = ""
    # Class names.
    tone: str = ""


class Edge(NamedTuple):
    start: Hashable
    end: Hashable
    tone: str = ""


class Box(NamedTuple):
    node: Node
    x: int
    y: int
    width: int
    height: int
    # The node's, shortened to fit.
    title: str
    note: str


class Arrow(NamedTuple):
    # SVG path data.
    path: str
    tone: str


class Graph(NamedTuple):
    width: int
    height: int
    boxes: list[Box]
    arrows: list[Arrow]


class _Lane(NamedTuple):
    """The room that a long arrow takes in a layer which it only passes."""

    edge: Edge
    layer: int


def shortened(text: str, most: int = MAX_CHARACTERS) -> str:
    """The end of a path or a dotted name tells most."""
    return text if len(text) <= most else f"{text[: most // 4]}…{text[most // 4 + 1 - most :]}"


def lay_out(layers: Sequence[Sequence[Node]], edges: Iterable[Edge], *, downward: bool = False) -> Graph:
    """From left to right in the given order; or from the top down, in an order with few crossings."""
    layers = [layer for layer in layers if layer]
    nodes = {node.key: node for layer in layers for node in layer}
    slots: list[list[Hashable]] = [[node.key for node in layer] for layer in layers]
    depth = {key: number for number, layer in enumerate(slots) for key in layer}
    routes: dict[Edge, list[Hashable]] = {}
    for edge in dict.fromkeys(edges):
        lanes = [_Lane(edge, layer) for layer in range(depth[edge.start] + 1, depth[edge.end])]
        routes[edge] = [edge.start, *lanes, edge.end]
        for lane in lanes:
            slots[lane.layer].append(lane)
    steps = [step for route in routes.values() for step in pairwise(route)]
    if downward:
        _untangle(slots, steps)

    # "Along" is the direction of the arrows, and "across" that of a layer.
    breadth = {key: _width(node) if downward else BOX_HEIGHT for key, node in nodes.items()}
    spans = [sum(breadth.get(key, 0) + GAP for key in layer) + GAP for layer in slots]
    between = 40 if downward else 84
    along, boxes = GAP, []
    ports: dict[Hashable, tuple[int, int, int]] = {}
    for number, (layer, keys, span) in enumerate(zip(layers, slots, spans, strict=True)):
        length = BOX_HEIGHT if downward else max(map(_width, layer))
        # Where arrows gather, a box stands level with those that they come from, as far as there is room.
        gathers = not downward and number > 0 and span < spans[number - 1]
        across, room = (GAP, max(spans) - span) if gathers else ((max(spans) - span) // 2 + GAP, 0)
        for key in keys:
            size = breadth.get(key, 0)
            if sources := [ports[start][2] for start, end in steps if gathers and end == key]:
                shift = min(max(sum(sources) // len(sources) - size // 2 - across, 0), room)
                across, room = across + shift, room - shift
            ports[key] = (along, along + length, across + size // 2)
            if node := nodes.get(key):
                x, y, width, height = (across, along, size, length) if downward else (along, across, length, size)
                boxes.append(
                    Box(node, x, y, width, height, shortened(node.title), shortened(node.note, MAX_NOTE_CHARACTERS))
                )
            across += size + GAP
        along += length + between
    arrows = [Arrow(_path([ports[key] for key in route], downward), edge.tone) for edge, route in routes.items()]
    extent = (max(along - between + GAP, 0), max(spans, default=0))
    return Graph(extent[downward], extent[not downward], boxes, arrows)


def _width(node: Node) -> int:
    # A note's font is smaller.
    characters = max(len(shortened(node.title)), len(shortened(node.note, MAX_NOTE_CHARACTERS)) * 0.88)
    return round(characters * CHARACTER_WIDTH) + 2 * PADDING


def _untangle(slots: list[list[Hashable]], steps: list[tuple[Hashable, Hashable]]) -> None:
    """Sort each layer by the mean place of its neighbours, a few times down and up."""
    neighbours: dict[Hashable, list[Hashable]] = {key: [] for layer in slots for key in layer}
    for start, end in steps:
        neighbours[start].append(end)
        neighbours[end].append(start)
    for fixed, layer in [*pairwise(slots), *pairwise(reversed(slots))] * SWEEPS:
        places = {key: place - len(fixed) / 2 for place, key in enumerate(fixed)}
        means = {}
        for place, key in enumerate(layer):
            near = [places[other] for other in neighbours[key] if other in places] or [place - len(layer) / 2]
            means[key] = sum(near) / len(near)
        layer.sort(key=means.__getitem__)


def _path(ports: list[tuple[int, int, int]], downward: bool) -> str:
    def point(along: int, across: int) -> str:
        return f"{across},{along}" if downward else f"{along},{across}"

    parts = []
    for (_, leaves, start), (arrives, _, end) in pairwise(ports):
        middle = (leaves + arrives) // 2
        parts.append(f"{point(leaves, start)} C{point(middle, start)} {point(middle, end)} {point(arrives - 6, end)}")
    return "M" + " L".join(parts) + f" L{point(ports[-1][0], ports[-1][2])}"

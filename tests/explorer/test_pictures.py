from itertools import combinations

from hypothesis import given
from hypothesis import strategies as st

from index.pictures.graph import Edge, Node, lay_out
from index.pictures.layers import in_layers
from index.pictures.treemap import tiles

NAMES = st.sampled_from([letter * length for letter, length in zip("abcdefg", (1, 3, 9, 20, 60, 2, 5), strict=True)])
WEIGHTS = st.dictionaries(st.tuples(NAMES, NAMES).filter(lambda pair: pair[0] != pair[1]), st.integers(1, 9))


def overlap(one, other):
    width = min(one.x + one.width, other.x + other.width) - max(one.x, other.x)
    return min(width, min(one.y + one.height, other.y + other.height) - max(one.y, other.y))


@given(st.lists(st.integers(1, 100_000), min_size=1, max_size=31))
def test_tiles_share_the_chart_by_size(sizes):
    sizes.sort(reverse=True)
    found = tiles(sizes)
    for size, tile in zip(sizes, found, strict=True):
        assert abs(tile.width * tile.height / 100 - 100 * size / sum(sizes)) < 0.05
        assert max(tile.x + tile.width, tile.y + tile.height) < 100.05
    assert all(overlap(*pair) < 0.05 for pair in combinations(found, 2))


@given(WEIGHTS, st.booleans())
def test_layers_lose_no_dependency_and_their_boxes_stay_apart(weights, downward):
    layers, direct, upward = in_layers(weights)

    def reach(name, pairs):
        found = [name]
        for one in found:
            found += [end for start, end in pairs if start == one and end not in found]
        return found

    for start, end in weights:
        assert start in reach(end, weights) if (start, end) in upward else end in reach(start, direct)
    boxes = [[Node(name, name) for name in layer] for layer in layers]
    graph = lay_out(boxes, [Edge(*pair) for pair in direct], downward=downward)
    assert all(overlap(*pair) < 0 for pair in combinations(graph.boxes, 2))
    assert all(box.x + box.width < graph.width and box.y + box.height < graph.height for box in graph.boxes)

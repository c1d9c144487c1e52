"""Applying SEARCH/REPLACE blocks. Each matches whole lines, once, in what the blocks before it left."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from patchdiff.edits.lines import differences
from patchdiff.edits.patches.budget import Budget
from patchdiff.edits.patches.linewise import Linewise
from patchdiff.edits.patches.misfits import MAX_CANDIDATES, absent, ambiguous
from patchdiff.edits.patches.model import Block, Run
from patchdiff.edits.text import require_text
from patchdiff.errors import Refusal

EDGE = 0


class Chain:
    """Lines in a linked ring, indexed by their text, so that a block costs its own size and not the file's.

    The file's own lines are the nodes from 1 on, and `EDGE` joins the last line to the first.
    """

    def __init__(self, lines: list[bytes], budget: Budget) -> None:
        budget.spend(4 * len(lines))
        self.budget, self._original = budget, len(lines)
        self.text, self._next, self._previous = [b""], [EDGE], [EDGE]
        self._nodes: dict[bytes, dict[int, None]] = defaultdict(dict)
        self._insert(lines, EDGE)

    def __iter__(self) -> Iterator[int]:
        node = EDGE
        while (node := self._next[node]) != EDGE:
            yield node

    @property
    def is_empty(self) -> bool:
        return self._next[EDGE] == EDGE

    def find(self, sought: list[bytes]) -> list[list[int]]:
        """The nodes of each place that holds `sought`."""
        self.budget.spend(len(sought))
        if not sought:
            return [[]] if self.is_empty else []
        offset = min(range(len(sought)), key=lambda index: len(self._nodes[sought[index]]))
        places = (self._around(node, sought, offset) for node in self._nodes[sought[offset]])
        return list(islice(filter(None, places), MAX_CANDIDATES + 1))

    def _around(self, node: int, sought: list[bytes], offset: int) -> list[int]:
        self.budget.spend(4 + len(sought))
        for _ in range(offset):
            node = self._previous[node]
        nodes = []
        for line in sought:
            if self.text[node] != line:
                return []
            nodes.append(node)
            node = self._next[node]
        return nodes

    def replace(self, nodes: list[int], new: list[bytes]) -> None:
        """Lines that stay keep their nodes, and with them their own line ends."""
        following = [*nodes, self._next[nodes[-1]] if nodes else EDGE]
        for start, end, new_start, new_end in differences([self.text[node] for node in nodes], new):
            for node in nodes[start:end]:
                self._link(self._previous[node], self._next[node])
                del self._nodes[self.text[node]][node]
            self._insert(new[new_start:new_end], following[end])

    def _insert(self, lines: list[bytes], before: int) -> None:
        for line in lines:
            node = len(self.text)
            self.text.append(line)
            self._previous.append(self._previous[before])
            self._next.append(before)
            self._next[self._previous[before]] = self._previous[before] = node
            self._nodes[line][node] = None

    def _link(self, first: int, second: int) -> None:
        self._next[first], self._previous[second] = second, first

    def runs(self) -> list[Run]:
        runs, kept = [], 0
        new: list[bytes] = []
        for node in self:
            if node > self._original:
                new.append(self.text[node])
                continue
            if new or node > kept + 1:
                runs.append(Run(kept, node - 1, new))
            kept, new = node, []
        return [*runs, Run(kept, self._original, new)]


def apply_blocks(path: str, content: bytes, blocks: list[Block], budget: Budget) -> bytes:
    text = Linewise(require_text(path, content))
    chain = Chain(text.lines, budget)
    for block in blocks:
        _apply_block(path, chain, block._replace(lines=text.converted(block.lines, path)))
    return text.rewritten(chain.runs(), text.is_open)


def _apply_block(path: str, chain: Chain, block: Block) -> None:
    # A line like the divider belongs to the search if the file has it there, as under a heading.
    divider, places = block.dividers[0], chain.find(block.lines[: block.dividers[0]])
    for later in block.dividers[1:]:
        if further := chain.find(block.lines[:later]):
            divider, places = later, further
    if len(places) == 1:
        _check_divider(path, chain, block, divider)
        chain.replace(places[0], block.lines[divider + 1 :])
        return
    if divider == 0:
        advice = "Quote the lines to replace. An empty SEARCH only makes a new file."
        message = f"The block at line {block.patch_line} of the patch has an empty SEARCH, but {path} already exists."
        raise Refusal("path_exists", message, advice, path=path, patch_line=block.patch_line)
    numbers = {node: number for number, node in enumerate(chain)}
    lines = [chain.text[node] for node in numbers]
    if not places:
        raise absent("block", block.patch_line, path, lines, block.lines[:divider])
    raise ambiguous("block", block.patch_line, path, lines, sorted(numbers[nodes[0]] for nodes in places), divider)


def _check_divider(path: str, chain: Chain, block: Block, divider: int) -> None:
    """If the file goes on with the line taken for the divider, the search was longer, and its rest is wrong."""
    later = [index for index in block.dividers if index > divider]
    if later and chain.find(block.lines[: divider + 1]):
        raise absent("block", block.patch_line, path, [chain.text[node] for node in chain], block.lines[: later[0]])

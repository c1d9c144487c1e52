"""Valid TypeScript that the grammar cannot read, and would lose the definitions around."""

import re

from tree_sitter import Tree

from patchdiff.syntax.grammars import parse

# What each pattern's group is overwritten with. Every other byte keeps its place.
GAPS = (
    # A generic call signature that follows a member without a semicolon.
    (
        re.compile(rb"[\w)\]>}]\r?\n(?:[ \t]*(?://.*)?\r?\n)*[ \t]*([ \t])<\s*(?:const )?\w+\s*(?:[,=]|>\(|extends)"),
        b";",
    ),
    (re.compile(rb"\bexport\s+(type)\s+\*"), b" "),
    (re.compile(rb"(?<=[<,])\s*((?:in\s+out|in|out))\s+\w+\s*(?=[,=>]|extends)"), b" "),
    (re.compile(rb"\bfrom\s*[\"'][^\"'\n]*[\"'][ \t]*((?:with|assert)[ \t]*\{[^}\n]*\})"), b" "),
)


def reparse(language: str, tree: Tree, source: bytes) -> Tree:
    """A tree with fewer errors, if closing the gaps gives one."""
    for pattern, filler in GAPS:
        if not tree.root_node.has_error:
            break
        patched = bytearray(source)
        for found in pattern.finditer(source):
            patched[found.start(1) : found.end(1)] = filler * len(found[1])
        if patched != source and (other := parse(language, bytes(patched))) and _damage(other) < _damage(tree):
            tree, source = other, bytes(patched)
    return tree


def _damage(tree: Tree) -> int:
    total, waiting = 0, [tree.root_node]
    while waiting:
        node = waiting.pop()
        total += 1 + node.end_byte - node.start_byte if node.is_error or node.is_missing else 0
        waiting += [child for child in node.children if child.has_error and not node.is_error]
    return total

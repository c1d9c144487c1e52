"""A file that is deleted while a similar one is added was most likely moved and edited, and reads best as that."""

import posixpath
from collections import Counter
from collections.abc import Mapping

# As in git.
LEAST_SIMILARITY = 0.5
# Licence headers and imports alone make tiny files alike.
LEAST_SHARED_LINES = 3
# A line that more deleted files have than this tells none of them apart.
MOST_HOLDERS = 30


def similar_pairs(deleted: Mapping[str, list[str]], added: Mapping[str, list[str]]) -> dict[str, str]:
    """The deleted path that each added one came from. Both are given with their lines. The best matches go first."""
    old, new = ({path: _weights(lines) for path, lines in side.items()} for side in (deleted, added))
    holders: dict[str, list[str]] = {}
    for path, weights in old.items():
        for line in weights:
            holders.setdefault(line, []).append(path)
    matches = []
    for path, weights in new.items():
        telling = (holders[line] for line in weights if 0 < len(holders.get(line, ())) <= MOST_HOLDERS)
        for source, lines in Counter(source for holding in telling for source in holding).most_common(5):
            similarity = (weights & old[source]).total() / max(weights.total(), old[source].total())
            if lines >= LEAST_SHARED_LINES and similarity >= LEAST_SIMILARITY:
                matches.append((similarity, posixpath.basename(path) == posixpath.basename(source), path, source))
    destinations: dict[str, str] = {}
    sources: dict[str, str] = {}
    for *_, path, source in sorted(matches, reverse=True):
        if path not in sources and source not in destinations:
            sources[path], destinations[source] = source, path
    return sources


def _weights(lines: list[str]) -> Counter[str]:
    weights: Counter[str] = Counter()
    for line in filter(None, map(str.strip, lines)):
        weights[line] += len(line)
    return weights

"""Scoring the index against a compiler's answers, which list each call whose site names the callee."""

import sys
from pathlib import Path

from benchmarks.harness import report_share
from index.languages.registry import extract, indexed_language
from index.resolve.model import MemorySource
from index.resolve.resolver import Resolver


def compare(title: str, root: Path, calls: list[dict]) -> None:
    """With `--misses` on the command line, also lists each call that is wrong or not found."""
    contents = {path.relative_to(root).as_posix(): path.read_bytes() for path in root.rglob("*") if path.is_file()}
    facts = {path: extract(language, contents[path]) for path in contents if (language := indexed_language(path))}
    resolver = Resolver(MemorySource(contents, facts))
    answers = {
        (path, use.reference.line, use.reference.column, use.reference.name): use.resolution
        for path in {call["path"] for call in calls}
        for use in resolver.outgoing(path)
    }
    inside = found = listed = claims = 0
    for call in calls:
        answer = answers.get((call["path"], call["line"], call["column"], call["name"]))
        given = {(target.path, resolver.definition(target).line) for target in answer.targets} if answer else set()
        is_static = answer is not None and answer.kind == "static"
        is_listed = bool(given & {tuple(target) for target in call["targets"]})
        inside += bool(call["targets"])
        claims += is_static
        listed += is_listed
        found += is_static and is_listed
        if "--misses" in sys.argv and (is_static or call["targets"]) and not (is_static and is_listed):
            text = contents[call["path"]].split(b"\n")[call["line"] - 1].decode(errors="replace").strip()[:100]
            said = f"{answer.kind} {answer.reason}" if answer else "absent"
            print(f"  {said}: {call['path']}:{call['line']} {call['name']} -> {call['targets'][:1]}: {text}")
    print(f"{title}: {len(calls)} calls, {inside} of them to its own definitions")
    report_share("  found as static", found, inside, 0.85)
    report_share("  static answers that are right", found, claims, 0.98)
    print(f"  true target among the candidates: {listed / inside:.1%}")

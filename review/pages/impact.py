"""The section on the changed symbols and their callers. It loads after its page, since it searches the index."""

import time
from typing import Any

from django.http import HttpRequest, HttpResponse

from index.pages.scope import Scope
from index.pictures.graph import Edge, Graph, Node, lay_out
from index.queries.symbols import label
from patchdiff.accounts.access import Actor
from patchdiff.accounts.authentication import signed_in
from review.impact import Caller, Changed, reach_of
from review.pages.names import scope_of, snapshot_of
from review.pages.shown import Shown, file_key
from review.policy import Policy
from review.verify.reading import with_view

SECONDS = 6
MAX_DRAWN_SYMBOLS = 8
MAX_DRAWN_CALLERS = 4


def context(shown: Shown) -> dict[str, Any]:
    return {"digest": shown.whole.digest}


@signed_in
def reach(request: HttpRequest, actor: Actor, number: int) -> HttpResponse:
    shown = Shown(request, actor, number)
    whole = shown.whole
    before, after = scope_of(shown, whole.base), scope_of(shown, snapshot_of(whole))
    found = with_view(
        lambda view: reach_of(view, shown.change.repository, before.index, after.index),
        whole.base,
        after.index.snapshot,
        whole.whole,
        Policy(),
        deadline=time.monotonic() + SECONDS,
    )
    scoped = [(before if changed.status == "removed" else after, changed) for changed in found.changed]
    callers = {
        label(scope.index, one.affected.symbol): one for scope, changed in scoped for one in changed.callers
    }.values()
    counts = {
        "updated": sum(caller.is_updated for caller in callers),
        "untouched": sum(not caller.is_updated for caller in callers),
        "untested": sum(caller.testing == "untested" for caller in callers),
        "uncounted": sum(changed.callers_left_out for changed in found.changed),
    }
    drawn = [(scope, changed) for scope, changed in scoped if changed.callers]
    parts = {"rows": [_row(shown, *pair) for pair in scoped], "graph": _graph(drawn[:MAX_DRAWN_SYMBOLS])}
    not_drawn = len(scoped) - len(drawn[:MAX_DRAWN_SYMBOLS])
    return HttpResponse(shown.render("reach", **parts, **counts, scope=after, reach=found, not_drawn=not_drawn))


def _row(shown: Shown, scope: Scope, changed: Changed) -> dict[str, Any]:
    named, is_removed = scope.named(changed.symbol), changed.status == "removed"
    return {
        "changed": changed,
        "named": named,
        "id": _id(changed),
        "in_diff": shown.link_to(named.path, named.line, "old" if is_removed else "new"),
        "callers": [
            (one, scope.named(one.affected.symbol), scope.file_url(one.affected.symbol.path, one.affected.line))
            for one in changed.callers
        ],
    }


def _id(changed: Changed) -> str:
    return f"{changed.status[0]}-{file_key(changed.symbol.path)}-{changed.symbol.number}"


def _caller_node(scope: Scope, caller: Caller, changed: Changed) -> Node:
    marks = ["updated" if caller.is_updated else "untouched", *(["untested"] if caller.testing == "untested" else [])]
    tone = " ".join([*marks, "stranded"] if changed.status == "removed" else marks)
    named = scope.named(caller.affected.symbol)
    note = f"{', '.join(marks)} · {named.path.rpartition('/')[2]}"
    return Node(label(scope.index, caller.affected.symbol), named.title, note, named.link, tone)


def _graph(drawn: list[tuple[Scope, Changed]]) -> Graph | None:
    callers: dict[object, Node] = {}
    symbols, edges = [], []
    for scope, changed in drawn:
        note = changed.status + (", untested" if changed.testing == "untested" else "")
        target = Node(_id(changed), scope.named(changed.symbol).title, note, f"#{_id(changed)}", "centre")
        symbols.append(target)
        for caller in changed.callers[:MAX_DRAWN_CALLERS]:
            node = _caller_node(scope, caller, changed)
            callers.setdefault(node.key, node)
            edges.append(Edge(node.key, target.key, caller.affected.resolution))
        if more := len(changed.callers[MAX_DRAWN_CALLERS:]) + changed.callers_left_out:
            node = Node(("more", target.key), f"{more:,} more", f"of {target.title}", target.link, "more")
            callers[node.key] = node
            edges.append(Edge(node.key, target.key, "more"))
    return lay_out([list(callers.values()), symbols], edges) if drawn else None

"""Where the review and the explorer meet: what a name in the diff means, and the changes that touched a symbol."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from index.languages.facts import Facts
from index.pages.names import meaning
from index.pages.scope import Scope
from index.store.catalogue import source_keys
from index.store.rows import stored_facts
from index.store.view import index_of
from patchdiff.accounts.access import Actor
from patchdiff.accounts.authentication import signed_in
from patchdiff.ledger.models import Target
from patchdiff.ledger.overlays import freeze
from patchdiff.ledger.repositories import repository_named
from patchdiff.ledger.snapshots import Entry, entry_at
from review.changes.queries import visible_changes
from review.pages.shown import Shown
from review.rounds.comparison import Comparison

MAX_CHANGES_READ = 40


def snapshot_of(comparison: Comparison) -> str:
    return comparison.revision.snapshot if comparison.revision else freeze(comparison.change.overlay)


def scope_of(shown: Shown, snapshot: str) -> Scope:
    return Scope(shown.change.repository, index_of(snapshot), shown.change.overlay, is_pinned=True)


@signed_in
def name_in_diff(request: HttpRequest, actor: Actor, number: int) -> HttpResponse:
    """Each side of the diff is asked of its own snapshot, so a removed call still leads to what it called."""
    shown = Shown(request, actor, number)
    comparison, file = shown.comparison, shown.file_named(request.GET.get("file", ""))
    if request.GET.get("side") == "old":
        path, snapshot = file.old_path, comparison.since.snapshot if comparison.since else comparison.base
    else:
        path, snapshot = file.path, snapshot_of(comparison)
    return HttpResponse(shown.render("name", **meaning(request, scope_of(shown, snapshot), path)))


@signed_in
def changes_touching(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    """The query has a `path`, and the `qualified` name of a definition in it; without that, the whole file counts."""
    repository = repository_named(name, actor)
    path, qualified = request.GET.get("path", "").replace("\0", ""), request.GET.get("qualified", "")
    edited = Target.objects.filter(overlay__repository=repository, path=path, version__gt=0).select_related("overlay")
    targets = list(edited.order_by("-overlay")[: MAX_CHANGES_READ + 1])
    entries: dict[str, Entry | None] = {}
    for target in targets[:MAX_CHANGES_READ]:
        # The path comes last, since it tells the language.
        entries[f"old/{target.overlay_id}/{path}"] = entry_at(target.overlay.base, path)
        entries[f"new/{target.overlay_id}/{path}"] = Entry(target.blob, target.mode or "") if target.blob else None
    keys = source_keys(entries)
    facts = stored_facts(set(keys.values()))

    def shape(side: str) -> object:
        return _shape(facts.get(keys[side]) if side in keys else None, qualified) if qualified else entries[side]

    rows = []
    numbers = [target.overlay_id for target in targets[:MAX_CHANGES_READ]]
    for change in visible_changes(actor).filter(pk__in=numbers).order_by("-pk"):
        old, new = shape(f"old/{change.pk}/{path}"), shape(f"new/{change.pk}/{path}")
        if old != new:
            rows.append((change, "changes" if old and new else "adds" if new else "removes"))
    context = {"rows": rows, "cut_at": MAX_CHANGES_READ if len(targets) > MAX_CHANGES_READ else 0}
    return render(request, "review/changes_touching.html", context)


def _shape(facts: Facts | None, qualified: str) -> list[object]:
    found = (definition for definition in (facts.definitions if facts else ()) if definition.qualified == qualified)
    return [(definition.fingerprint, definition.signature, definition.decorators) for definition in found]

"""What sits on the lines of a diff. To show something new there, add a function to ANNOTATORS."""

from collections.abc import Callable, Iterator

from patchdiff.ledger.overlays import ChangedFile
from review.conversation.models import Thread
from review.conversation.places import file_of_thread
from review.diff.table import Annotation, Side
from review.pages import proof
from review.pages.shown import Shown

# An annotation on this line, or on one that the file does not have, stands above the file's lines.
WHOLE_FILE = 0


def _moves(shown: Shown, file: ChangedFile) -> Iterator[Annotation]:
    for move in shown.survey.moves:
        ends: list[tuple[Side, str, int]] = [
            ("old", move.source, move.source_line),
            ("new", move.destination, move.destination_line),
        ]
        for (side, path, line), (far_side, far_path, far_line) in (ends, ends[::-1]):
            if path == file.path:
                place = f"line {far_line}" if far_path == path else f"{far_path}:{far_line}"
                label = f"moved {'to' if side == 'old' else 'from'} {place}"
                yield Annotation(
                    side, line, label=label, link=shown.link_to(far_path, far_line, far_side, shown.versions)
                )
                yield Annotation(side, line + move.length - 1, mark="moved", first_line=line)


def _findings(shown: Shown, file: ChangedFile) -> Iterator[Annotation]:
    for finding, waiver in shown.findings:
        if shown.moved_to.get(finding.path, finding.path) == file.path and not proof.is_drawn_by_proof(finding):
            html = shown.render("finding", finding=finding, waiver=waiver)
            side: Side = "new" if file.after and finding.path == file.path else "old"
            yield Annotation(side, finding.line or WHOLE_FILE, html)


def _threads(shown: Shown, file: ChangedFile) -> Iterator[Annotation]:
    for card in shown.cards([thread for thread in shown.threads if path_of(thread, shown) == file.path]):
        side: Side = "old" if card.thread.side == "old" else "new"
        # Between two revisions, the left side is not the base that such a thread is on.
        place = None if side == "old" and shown.comparison.since else card.place
        html, mark = shown.render("thread", card=card), "" if card.thread.resolved_by else "discussed"
        yield Annotation(side, (place and place.end_line) or WHOLE_FILE, html, mark, place.line if place else None)


def path_of(thread: Thread, shown: Shown) -> str:
    file = file_of_thread(thread, shown.whole) if thread.path and thread.path not in shown.paths else None
    return file.path if file else thread.path


ANNOTATORS: list[Callable[[Shown, ChangedFile], Iterator[Annotation]]] = [
    _moves,
    _findings,
    proof.on_lines,
    proof.of_other_capabilities,
    _threads,
]


def annotations_of(shown: Shown, file: ChangedFile) -> list[Annotation]:
    return [annotation for annotator in ANNOTATORS for annotation in annotator(shown, file)]

"""The sections of the change page. Each is a tab with its own address: a module, a template and a line here."""

from collections.abc import Callable
from typing import Any, NamedTuple

from review.pages import (
    ambiguities,
    context,
    conversation,
    diff,
    findings,
    impact,
    note,
    overview,
    plan,
    proof,
    timeline,
)
from review.pages.shown import Shown


class Section(NamedTuple):
    # The end of its address, and the name of its template in templates/review/change/.
    name: str
    title: str
    # What the template gets beside `shown` and `change`. It is drawn again whenever the change moves.
    context: Callable[[Shown], dict[str, Any]]
    # Shown on the tab.
    number: Callable[[Shown], int] | None = None
    # HTML beneath it, which a live update leaves alone.
    below: Callable[[Shown], str] | None = None
    # Whether it is made from the assessment, which a page may have to come without.
    is_assessed: bool = False


SECTIONS = [
    Section("overview", "Review", overview.context, below=diff.files_html),
    Section("plan", "Plan", plan.context, is_assessed=True),
    Section("proof", "Capability coverage", proof.context),
    Section("findings", "Findings and tests", findings.context, lambda shown: len(shown.findings)),
    Section("ambiguities", "Ambiguities", ambiguities.context, ambiguities.count),
    Section("impact", "Impact", impact.context),
    Section("context", "Context", context.context),
    Section("conversation", "Conversation", conversation.context, lambda shown: len(shown.threads)),
    Section("delivery-note", "Delivery note", note.context, is_assessed=True),
    Section("timeline", "Timeline", timeline.context),
]

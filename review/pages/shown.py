"""One view of a change, as its address asks for it. Each fact is read when it is first wanted, and only once."""

from functools import cached_property
from typing import Any, NamedTuple
from urllib.parse import urlencode

from django.http import HttpRequest
from django.template.loader import render_to_string

from patchdiff.accounts.access import Actor, may
from patchdiff.accounts.models import Role
from patchdiff.canonical import sha256_of
from patchdiff.errors import NotFound
from patchdiff.ledger.overlays import ChangedFile
from patchdiff.ledger.snapshots import manifest
from review.changes.models import Revision
from review.changes.queries import change_numbered
from review.changes.revisions import shown_revision
from review.checks.symbols.rules import AMBIGUOUS_REFERENCE
from review.conversation.actions import may_resolve
from review.conversation.models import Thread
from review.conversation.places import Place, places_of
from review.conversation.queries import threads_of
from review.decisions.actions import outdated
from review.decisions.gate import waivers_of
from review.decisions.models import Waiver
from review.diff.survey import Survey
from review.diff.table import LETTERS, Side
from review.plans.assessment import Assessment, assessment_of, known_risk
from review.plans.hunks import Hunk
from review.plans.risk import Risk
from review.plans.versions import UNREVIEWED, status_of
from review.proof.claims import hunks_for
from review.proof.record import CapabilityProof, Proof
from review.proof.stored import proof_of
from review.publish.destination import foreseen_drift
from review.rounds.comparison import Comparison
from review.rounds.queries import last_reviewed, revision_numbered, revision_with
from review.rounds.surveys import survey_of
from review.rounds.viewed import viewed_marks
from review.verify.models import Finding, Verification
from review.verify.queries import latest_verification

SEVERITIES = ("block", "confirm", "note")
LAYOUT_COOKIE = "patchdiff_layout"
# Of a change, and of a repository.
FEW_FILES, MANY_FILES = 20, 1000


def file_key(path: str) -> str:
    """Stands for a path in ids and addresses."""
    return "f" + sha256_of(path.encode(errors="surrogatepass"))[:12]


class Card(NamedTuple):
    """A thread, as a page shows it."""

    thread: Thread
    place: Place | None
    link: str
    may_resolve: bool

    @property
    def has_drafts(self) -> bool:
        return any(comment.sent_at is None for comment in self.thread.comments.all())


class Shown:
    """The query has `to` (a revision's number or a digest), `from` (a number, or `base`), `layout`, `space` and
    `capability`.
    """

    def __init__(self, request: HttpRequest, actor: Actor, number: int) -> None:
        self.request, self.actor = request, actor
        self.change = change_numbered(actor, number)
        if self.change.revision:
            # Or else the revision would read its change and repository again.
            self.change.revision.change = self.change
        self.url = self.change.get_absolute_url()
        self.is_partial = False
        self.is_split = request.GET.get("layout", request.COOKIES.get(LAYOUT_COOKIE)) == "split"
        self.hides_space = request.GET.get("space") == "hide"
        self.may_decide = self.change.is_open and may(actor, Role.REVIEWER, self.change.repository.pk)

    def render(self, template: str, **context: Any) -> str:
        context = {"shown": self, "change": self.change, **context}
        return render_to_string(f"review/change/{template}.html", context, self.request)

    @cached_property
    def latest(self) -> Comparison:
        return Comparison(self.change, shown_revision(self.change))

    @cached_property
    def whole(self) -> Comparison:
        """The version that the page is about, against its base."""
        to = self.request.GET.get("to", "")
        if to.isdecimal() and len(to) < 10:
            revision = revision_numbered(self.change, int(to))
        elif not to or to == self.latest.digest:
            return self.latest
        elif (found := revision_with(self.change, to)) is None:
            raise outdated(self.change)
        else:
            revision = found
        return self.latest if revision == self.latest.revision else Comparison(self.change, revision)

    @cached_property
    def comparison(self) -> Comparison:
        asked, revision = self.request.GET.get("from"), self.whole.revision
        if asked is None:
            seen = self.last_reviewed
            since = seen if seen and self.change.is_open and not (revision and revision.number <= seen.number) else None
        else:
            since = revision_numbered(self.change, int(asked)) if asked.isdecimal() and len(asked) < 10 else None
        return Comparison(self.change, revision, since) if since and since != revision else self.whole

    @cached_property
    def last_reviewed(self) -> Revision | None:
        return last_reviewed(self.actor, self.change)

    @cached_property
    def to(self) -> str:
        return str(self.whole.revision.number) if self.whole.revision else self.whole.digest

    @cached_property
    def versions(self) -> str:
        """The query that names both sides for good."""
        return urlencode({"from": self.comparison.since.number if self.comparison.since else "base", "to": self.to})

    @cached_property
    def query(self) -> str:
        """What a part of the page must be asked for with, to fit the rest."""
        layout = "split" if self.is_split else "unified"
        only = f"&{urlencode({'capability': self.capability.capability.id})}" if self.capability else ""
        return f"{self.versions}&layout={layout}{only}" + ("&space=hide" if self.hides_space else "")

    def link_to(self, path: str, line: int | None = None, side: Side = "new", versions: str = "") -> str:
        name = file_key(self.moved_to.get(path, path)) + (f"{LETTERS[side]}{line}" if line else "")
        return f"{self.url}?{versions or f'from=base&to={self.to}'}&at={name}#{name}"

    def link_to_capability(self, capability: str) -> str:
        return f"{self.url}?{urlencode({'from': 'base', 'to': self.to, 'capability': capability})}#files"

    def link_to_finding(self, finding: Finding) -> str:
        if finding.code == AMBIGUOUS_REFERENCE.code:
            return f"{self.url}/ambiguities"
        if finding.path not in self.paths and finding.path not in self.moved_to:
            return f"{self.url}/findings?to={self.to}"
        return self.link_to(finding.path, finding.line, "new" if self.whole.entry(finding.path) else "old")

    @cached_property
    def files(self) -> dict[str, ChangedFile]:
        return {file_key(file.path): file for file in self.comparison.files}

    def file_named(self, key: str) -> ChangedFile:
        if key not in self.files:
            raise NotFound("path_absent", "These versions do not differ in that file.", "Reload the page.")
        return self.files[key]

    @cached_property
    def paths(self) -> set[str]:
        return {file.path for file in self.whole.whole}

    @cached_property
    def moved_to(self) -> dict[str, str]:
        """Findings and hunks may name a renamed file by its old path."""
        return {file.old_path: file.path for file in self.whole.whole if file.old_path not in self.paths}

    @cached_property
    def survey(self) -> Survey:
        return survey_of(self.comparison)

    @cached_property
    def viewed(self) -> dict[str, bool]:
        return viewed_marks(self.actor, self.change, self.comparison.files)

    @cached_property
    def verification(self) -> Verification | None:
        return latest_verification(self.whole.revision) if self.whole.revision else None

    @cached_property
    def assessment(self) -> Assessment | None:
        return assessment_of(self.whole.revision) if self.whole.revision else None

    @cached_property
    def risk(self) -> Risk | None:
        """None if it is not worked out yet, and the page should not wait for that."""
        if (revision := self.whole.revision) is None:
            return None
        return known_risk(revision) or (self.assessment.risk if self.may_assess and self.assessment else None)

    @cached_property
    def may_assess(self) -> bool:
        """An assessment that is not stored can take seconds. A page then comes without it, and asks again at once."""
        revision = self.whole.revision
        if "X-Seen" in self.request.headers or (revision and known_risk(revision)):
            return True
        self.is_partial = len(self.paths) > FEW_FILES or len(manifest(self.whole.base)) >= MANY_FILES
        return not self.is_partial

    @cached_property
    def has_plan_to_read(self) -> bool:
        """One that has neither code nor a verdict."""
        return bool(not self.paths and self.change.plan and status_of(self.change.plan) == UNREVIEWED)

    @cached_property
    def proof(self) -> Proof:
        return proof_of(self.verification)

    @cached_property
    def capability(self) -> CapabilityProof | None:
        """The one whose diff is being read."""
        asked = self.request.GET.get("capability")
        return next((one for one in self.proof.capabilities if one.capability.id == asked), None) if asked else None

    @cached_property
    def capability_hunks(self) -> set[Hunk] | None:
        """Its code and its tests."""
        if not (self.capability and self.assessment):
            return None
        plan, hunks = self.assessment.plan, self.assessment.hunks
        return {*self.capability.hunks, *hunks_for(plan, self.capability.capability.id, hunks)}

    @cached_property
    def listed_files(self) -> list[ChangedFile]:
        paths = {hunk.path for hunk in self.capability_hunks or ()}
        return [file for file in self.comparison.files if not self.capability or file.path in paths]

    @cached_property
    def findings(self) -> list[tuple[Finding, Waiver | None]]:
        """The gravest first."""
        found = list(self.verification.findings.order_by("pk")) if self.verification else []
        waivers = waivers_of(self.whole.revision) if found and self.whole.revision else {}
        found.sort(key=lambda finding: SEVERITIES.index(finding.severity))
        return [(finding, waivers.get(finding.key)) for finding in found]

    @cached_property
    def to_accept(self) -> list[Finding]:
        return [finding for finding, waiver in self.findings if finding.severity != "note" and not waiver]

    @cached_property
    def to_tick(self) -> list[Finding]:
        """Tests that wait for dependencies are no decision of their own: confirming those runs them."""
        return [finding for finding in self.to_accept if not finding.details.get("awaits")]

    @cached_property
    def drifted(self) -> list[str]:
        return foreseen_drift(self.change)

    @cached_property
    def threads(self) -> list[Thread]:
        return list(threads_of(self.actor, self.change))

    @cached_property
    def drafts(self) -> int:
        return sum(comment.sent_at is None for thread in self.threads for comment in thread.comments.all())

    def cards(self, threads: list[Thread]) -> list[Card]:
        places = places_of(threads, self.whole)
        return [self._card(thread, places.get(thread.pk)) for thread in threads]

    def _card(self, thread: Thread, place: Place | None) -> Card:
        link = thread.get_absolute_url()
        if place and place.path in self.paths:
            link = self.link_to(place.path, place.end_line, "old" if thread.side == "old" else "new")
        return Card(thread, place, link, self.change.is_open and may_resolve(self.actor, self.change, thread))

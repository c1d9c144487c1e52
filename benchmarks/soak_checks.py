"""What must hold after a soak. Each check yields the faults that it finds."""

from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from benchmarks.soak_callers import MODES, Site, Soak
from patchdiff.canonical import sha256_of
from tests.support.checkouts import contents, git


def _all(soak: Soak, path: str, **query: Any) -> list[dict[str, Any]]:
    page = soak.lead.get(path, **{"limit": 1000, **query})
    rest = _all(soak, path, **dict(parse_qsl(urlsplit(page["next"]).query))) if page["next"] else []
    return [*page["results"], *rest]


def changes_in(soak: Soak, state: str = "") -> list[dict[str, Any]]:
    return _all(soak, "/changes", **({"state": state} if state else {}))


def trail(soak: Soak, kind: str) -> list[dict[str, Any]]:
    return _all(soak, "/trail", kind=kind)[::-1]


def transactions(soak: Soak) -> Iterator[str]:
    for number, piece in soak.pieces.items():
        log = _all(soak, f"/changes/{number}/transactions", status="accepted")
        logged = sorted((one["client_request_id"], one["pdcp_log_id"]) for one in log if one["client_request_id"])
        if logged != sorted(piece.receipts.items()):
            yield f"Change {number} logged {logged}, but acknowledged {piece.receipts}"
        held = {one["path"]: one["sha256"] for one in soak.lead.get(f"/changes/{number}")["files"]}
        meant = {
            path: text and sha256_of(text.encode())
            for path, text in piece.files.items()
            # Its module is unchanged until the second transaction.
            if len(piece.receipts) > 1 or not path.endswith(".py")
        }
        if held != meant:
            yield f"Change {number} does not hold what its acknowledged transactions wrote"


def verifications(soak: Soak) -> Iterator[str]:
    for change in changes_in(soak, "verifying"):
        yield f"Change {change['id']} is still verifying"


def publications(soak: Soak) -> Iterator[str]:
    published = sorted(change["id"] for change in changes_in(soak, "published"))
    if sorted(event["change"] for event in trail(soak, "published")) != published:
        yield "The trail's publications are not the published changes, once each"
    for mode in set(MODES) - {soak.pieces[number].mode for number in published}:
        yield f"Nothing was published in {mode} mode"
    for number, piece in soak.pieces.items():
        if piece.is_published and number not in published:
            yield f"Change {number} was said to be published, and is not"
    for site in soak.sites:
        here = [number for number in published if soak.pieces[number].site == site]
        yield from _working_tree(soak, site, [number for number in here if soak.pieces[number].mode == "workspace"])
        yield from _branches(soak, site, [number for number in here if soak.pieces[number].mode == "branch"])


def _working_tree(soak: Soak, site: Site, published: list[int]) -> Iterator[str]:
    meant: dict[str, str | None] = dict(site.files)
    for number in published:
        meant |= soak.pieces[number].files
    found = {path: content.decode() for path, (content, _) in contents(site.root).items()}
    for path in sorted(meant.keys() | found.keys()):
        if meant.get(path) != found.get(path):
            yield f"{site.root.name}/{path} is not as the published changes left it"
    for folder in site.root.glob(".patchdiff-*"):
        yield f"{site.root.name}/{folder.name} was left behind"


def _branches(soak: Soak, site: Site, published: list[int]) -> Iterator[str]:
    listed = git(site.root, "for-each-ref", "--format=%(refname:strip=2) %(objectname)").decode().splitlines()
    tips = dict(line.split() for line in listed if not line.startswith("main "))
    for number in published:
        publication, meant = soak.lead.get(f"/changes/{number}")["publication"], soak.pieces[number].files
        if (commit := tips.pop(publication["branch"], None)) != publication["commit"]:
            yield f"The branch of change {number} is not at its commit"
            continue
        paths = git(site.root, "diff", "--name-only", "main", commit).decode().split()
        if {path: git(site.root, "show", f"{commit}:{path}").decode() for path in paths} != meant:
            yield f"The commit of change {number} does not hold its files"
    for branch in tips:
        yield f"{site.root.name} has the branch {branch}, which no publication made"


def audit(soak: Soak) -> Iterator[str]:
    if (done := soak.server.cli("audit", "verify")).returncode:
        yield done.stdout + done.stderr


def outages(soak: Soak) -> Iterator[str]:
    if not (replies := soak.replies_in_outages()):
        yield "No one called while the database was down"
    for reply in replies:
        if (reply.status, reply.code) != (503, "database_unavailable") or reply.seconds > soak.prompt:
            yield f"{reply.call} got {reply.status} {reply.code} after {reply.seconds:.1f} s"


def answers(soak: Soak) -> Iterator[str]:
    for reply in soak.replies:
        if reply.status >= 500 and (reply.status, reply.code) != (503, "database_unavailable"):
            yield f"{reply.call} got {reply.status} {reply.code}"
    yield from soak.surprises


CHECKS: dict[str, Callable[[Soak], Iterator[str]]] = {
    "no acknowledged transaction is lost or applied twice": transactions,
    "no change stays verifying": verifications,
    "no publication is half done": publications,
    "audit verify": audit,
    "without its database the server answers 503 promptly": outages,
    "no 500, and no sound call is refused": answers,
}

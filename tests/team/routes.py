"""Every call that the URL configuration offers, and the least role that each should take.

A call that only reads, and whose path names a repository or something in one, takes any role there. Every other call
must stand in one of the tables below.
"""

import inspect
import re
from typing import NamedTuple

from django.test import RequestFactory
from django.urls import URLResolver, get_resolver

from patchdiff.errors import Refusal

PARAMETER = re.compile(r"<(?:\w+:)?(\w+)>|\(\?P<(\w+)>[^)]*\)")
IN_REPOSITORY = re.compile(r"(api/v1/)?(repos|explore|changes|runs|targets)/\*")

# They need no account. A star stands for a parameter.
PUBLIC = """
GET healthz; GET api/v1/schema; GET sign-in; POST sign-in; GET sign-in/*; GET invitation/*; POST invitation/*
POST sign-out
"""
# They span repositories, and show each caller their own.
LISTS = """
GET ; GET ambiguities; GET repos; GET explore; GET team; GET notices
GET api/v1/account; GET api/v1/repos; GET api/v1/changes; GET api/v1/ambiguities; GET api/v1/connection
GET tasks
"""
# From the least role to the greatest. `editor` is an agent's token that is limited to editing, and `head` a lead of
# every repository. Pages are for people, so they start at `reviewer`.
ROLES = {
    "editor": """
        POST api/v1/repos/*/changes; POST api/v1/repos/*/plan/draft; POST api/v1/changes/*/plan/draft
        POST api/v1/changes/*/transactions; POST api/v1/changes/*/transactions/*/undo; POST api/v1/changes/*/fixes
        POST api/v1/changes/*/observations; POST api/v1/changes/*/bundles; POST api/v1/changes/*/checkpoints
        POST api/v1/changes/*/test-runs; POST api/v1/changes/*/dead-ends; POST api/v1/changes/*/ambiguities
        POST api/v1/changes/*/hypotheses; POST api/v1/repos/*/context; POST api/v1/repos/*/manifests
        POST api/v1/changes/*/context; POST api/v1/changes/*/manifests; POST api/v1/changes/*/receipts
        POST api/v1/repos/*/connections; POST api/v1/changes/*/connections
        POST api/v1/changes/*/threads; POST api/v1/changes/*/threads/*/comments
        PUT api/v1/changes/*/comments/*; DELETE api/v1/changes/*/comments/*; POST api/v1/changes/*/comments/*/apply
    """,
    "agent": """
        PUT api/v1/changes/*/plan; POST api/v1/changes/*/submit; POST api/v1/changes/*/abandon
        POST api/v1/changes/*/verification; POST api/v1/changes/*/rebase; POST api/v1/changes/*/revert
        POST api/v1/repos/*/index/rebuild; PATCH api/v1/changes/*
        POST api/v1/changes/*/steps
    """,
    "reviewer": """
        POST api/v1/changes/*/reviews; POST api/v1/changes/*/plan/reviews; POST api/v1/changes/*/resume
        POST api/v1/changes/*/publish; POST api/v1/changes/*/push; POST api/v1/changes/*/ambiguities/*/answer
        PUT api/v1/changes/*/threads/*/resolution
        POST changes/*/review; POST changes/*/plan/review; POST changes/*/resume; POST changes/*/ambiguities/*
        POST changes/*/publish; POST changes/*/push; POST changes/*/rebase; POST changes/*/revert
        POST changes/*/threads; POST changes/*/threads/*; POST changes/*/comments/*; POST changes/*/comments/*/apply
        POST changes/*/viewed; POST changes/*/preview; POST changes/*/suggest; POST changes/*/findings/*/fix
        POST api/v1/changes/*/pull-request; POST api/v1/changes/*/pull-request/refresh
        POST changes/*/pull-request; POST changes/*/refresh-pull-request
        POST api/v1/repos/*/pull-requests; POST repos/*/pull-requests/follow
        POST api/v1/repos/*/tasks; POST api/v1/changes/*/task/stop; POST api/v1/changes/*/task/continue
        POST tasks/new; POST changes/*/loop/stop; POST changes/*/loop/continue
        GET api/v1/mailbox; PUT api/v1/mailbox; POST notices/mailbox
        POST repos/*/trial; POST explore/*/build; POST team/tokens; POST api/v1/repos/*/agents
    """,
    "lead": """
        GET audit; GET audit/charts; GET audit/status; GET audit/trail.csv; GET audit/trail.jsonl
        GET api/v1/trail; GET api/v1/trail.csv; GET api/v1/trail.jsonl; GET api/v1/trail/status
        PATCH api/v1/repos/*/policy; POST api/v1/repos/*/lessons; PATCH api/v1/repos/*/lessons/*
        POST repos/*/policy; POST repos/*/lessons/new; POST repos/*/lessons/*
        GET api/v1/repos/*/webhooks; POST api/v1/repos/*/webhooks; DELETE api/v1/repos/*/webhooks/*
        POST api/v1/repos/*/webhooks/*/ping; GET api/v1/repos/*/deliveries; POST api/v1/repos/*/deliveries/*/retry
        GET repos/*/webhooks; POST repos/*/webhooks; POST repos/*/webhooks/*/remove; POST repos/*/webhooks/*/ping
        POST repos/*/deliveries/*/retry
        POST team/invitations; POST team/roles/*/remove; POST team/agents/*/owner; POST team/tokens/*/revoke
    """,
    "head": """
        GET metrics; POST audit/verify; POST audit/checkpoint; POST api/v1/purges
        GET api/v1/model-endpoints; POST api/v1/model-endpoints; POST api/v1/model-endpoints/remove
        GET tasks/endpoints; POST tasks/endpoints; POST tasks/endpoints/remove
    """,
}


def _listed(table):
    return {tuple(entry.strip().partition(" ")[::2]) for entry in re.split("[;\n]", table) if entry.strip()}


TABLES = {name: _listed(table) for name, table in {"public": PUBLIC, "list": LISTS, **ROLES}.items()}


class Call(NamedTuple):
    method: str
    route: str
    takes_token: bool

    def __str__(self):
        return f"{self.method} /{self.shape}"

    @property
    def shape(self):
        return PARAMETER.sub("*", self.route)

    @property
    def need(self):
        """A key of `TABLES`; None if there is no telling."""
        for need, listed in TABLES.items():
            if (self.method, self.shape) in listed:
                return need
        return "editor" if self.method == "GET" and IN_REPOSITORY.match(self.shape) else None


def _routes(patterns, above=""):
    for pattern in patterns:
        route = above + str(pattern.pattern).removeprefix("^").removesuffix(r"\Z")
        if isinstance(pattern, URLResolver):
            yield from _routes(pattern.url_patterns, route)
        else:
            yield route, pattern.callback


def _refuses_get(view):
    try:
        return view(RequestFactory().get("/")).status_code == 405
    except (AttributeError, TypeError, Refusal):
        # It got past any check of the method, and missed its user or its arguments.
        return False


def _methods(view):
    if rest := getattr(view, "cls", None):
        return [method for method in rest().allowed_methods if method not in ("OPTIONS", "HEAD")]
    source = inspect.getsource(inspect.unwrap(view))
    if view is not inspect.unwrap(view) and _refuses_get(view):
        return ["POST"]
    return ["GET", "POST"] if re.search(r"request\.(method|POST|body)", source) else ["GET"]


def calls(patterns=None):
    return [
        Call(method, route, route.startswith(("api/", "metrics")))
        for route, view in _routes(get_resolver().url_patterns if patterns is None else patterns)
        for method in _methods(view)
    ]

"""One client's place: its server, its repository and the change that it works in."""

import secrets
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote

from patchdiff.client.checkout import find_repository
from patchdiff.client.connection import Connection
from patchdiff.client.tools.tool import Json
from patchdiff.errors import Conflict, NotFound

CLOSED = ("published", "rejected", "abandoned")


@dataclass
class Session:
    """The server remembers the change under `key`, so a session can be made anew for each call."""

    connection: Connection
    repository_name: str | None = None
    # The change to work in until the client joins another. With it, none is opened unasked.
    named_change: int | None = None
    key: str = field(default_factory=lambda: secrets.token_hex(16))
    # Tells which repository is meant, where none is named.
    checkout: Path | None = None

    def repository(self) -> str:
        if not self.repository_name:
            self.repository_name = (current["repository"] if (current := self.current()) else "") or self._found()
        return self.repository_name

    def _found(self) -> str:
        try:
            return str(find_repository(self.connection, None, self.checkout)["name"])
        except NotFound as refusal:
            names = [one["name"] for one in self.connection.get("/repos", limit=1000)["results"]]
            if len(names) == 1:
                return str(names[0])
            if not names:
                raise
            advice = "Name a `change`, or have this connection set up with `--repo NAME` or `/mcp?repo=NAME`."
            raise NotFound(refusal.code, "The connection names no repository.", advice, repositories=names) from None

    def in_repository(self, route: str, name: str = "") -> str:
        return f"/repos/{quote(name or self.repository(), safe='')}/{route}"

    def current(self, named: int | None = None) -> Json | None:
        """The named change, or else the connection's, open or closed."""
        found: Json | None = None if named else self.connection.get("/connection", key=self.key)["change"]
        if found is None and (number := named or self.named_change):
            found = self.connection.get(f"/changes/{number}")
        return found

    def change(self, named: int | None = None) -> int:
        """For a call that makes no sense without earlier work."""
        if named:
            return named
        if current := self.current():
            return int(current["id"])
        advice = "Read and edit a file, which opens one. To go on with an earlier change, give its number as `change`."
        raise Conflict("no_change", "This connection has no change yet.", advice)

    def join(self, change: int) -> None:
        self.connection.post(f"/changes/{change}/connections", key=self.key)

    def work_in(
        self,
        named: int | None = None,
        *,
        join: bool = True,
        new: bool = False,
        move_on: bool = True,
        title: str = "",
        requirement: str = "",
    ) -> Json:
        """The change for a call that may be the first, as the fields with which its reply begins.

        An edit must not `move_on` from a closed change: its versions were read there, and mean nothing in another.
        """
        if named and not new:
            if join:
                self.join(named)
            return {"change": named}
        if self.named_change and not new:
            return {"change": self.change()}
        current = None if new else self.current()
        is_open = current is not None and current["state"] not in CLOSED
        if current and not (is_open or move_on):
            advice = "For further work, read the files again, which opens a new change."
            raise Conflict("change_closed", f"Change {current['id']} is {current['state']}.", advice)
        if current and is_open and not (title or requirement):
            return {"change": current["id"]}
        route = self.in_repository("connections", current["repository"] if current and is_open else "")
        title = title.strip().partition("\n")[0][:120]
        joined = self.connection.post(route, key=self.key, new=new, title=title, requirement=requirement)
        reply = {"change": joined["change"]["id"]}
        return reply | ({"opened": True, "lessons": joined["lessons"]} if joined["opened"] else {})

    def get(self, change: int, route: str = "", /, **query: Any) -> Any:
        return self.connection.get(f"/changes/{change}{route}", **query)

    def post(self, change: int, route: str, /, **body: Any) -> Any:
        return self.connection.post(f"/changes/{change}{route}", **body)

    def relative(self, change: int, path: str) -> str:
        """Agents that also see the checkout often send its absolute paths."""
        if not path.startswith("/"):
            return path.removeprefix("./")
        registered = self.connection.get(self.in_repository("", self.get(change)["repository"]).rstrip("/"))["path"]
        roots = [Path(root) for root in (self.checkout, registered) if root and Path(path).is_relative_to(root)]
        return str(Path(path).relative_to(roots[0])) if roots else path

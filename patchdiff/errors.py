"""Refusals: every expected failure, in the one shape that REST, pages and the command line show."""

from typing import Any


class Refusal(Exception):
    """A request that is well formed but cannot be carried out. Subclasses differ only in their HTTP status."""

    status = 422

    def __init__(self, code: str, message: str, next_action: str, /, **details: Any) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.next_action = next_action
        self.details = details

    def as_json(self) -> dict[str, Any]:
        return {"code": self.code, "message": self.message, "next_action": self.next_action, "details": self.details}

    def as_text(self) -> str:
        return f"{self.message} [{self.code}]\n{self.next_action}"


class Malformed(Refusal):
    status = 400


class Unauthenticated(Refusal):
    status = 401


class Forbidden(Refusal):
    status = 403


class NotFound(Refusal):
    status = 404


class Conflict(Refusal):
    status = 409


class TooLarge(Refusal):
    status = 413


class TooFrequent(Refusal):
    """`retry_after` in its details is the wait in seconds."""

    status = 429


class Unavailable(Refusal):
    status = 503


def refusal_from_json(status: int, error: dict[str, Any]) -> Refusal:
    refusal = Refusal(error["code"], error["message"], error["next_action"], **error["details"])
    refusal.status = status
    return refusal

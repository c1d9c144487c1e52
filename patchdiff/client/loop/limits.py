"""The steps of the loop, and how far one round may go."""

from dataclasses import dataclass

STEPS = ("frame", "inspect", "plan", "act", "declare", "verify", "report")
# `replied` is one request to the model, and `refused` one of its commands. A round ends with a record of `report`.
STATUSES = ("started", "replied", "refused", "done", "skipped", "failed", "waiting", "stopped")
MAX_FAILURES = 3


@dataclass(frozen=True)
class Limits:
    budget_tokens: int = 32_000
    max_turns: int = 50
    max_tokens: int = 1_000_000
    reply_tokens: int | None = None
    retries: int = 2
    seconds: float = 600
    tools: bool = True

"""One turn with the model: measure, store the receipt, send, judge, record. Only a sound reply gets out."""

import contextlib
import json
import time
from dataclasses import dataclass, field, replace
from functools import cached_property

from patchdiff.canonical import storable
from patchdiff.client.loop import prompts
from patchdiff.client.loop.endpoints import Endpoint
from patchdiff.client.loop.journal import Journal, Record, milliseconds_since, stopped
from patchdiff.client.loop.limits import Limits
from patchdiff.client.loop.payloads import Dialect, Turn, payload_for
from patchdiff.client.loop.providers import Provider, give_way
from patchdiff.client.loop.replies import Call, Reply, check_model, read_reply, warnings_about
from patchdiff.client.loop.tools import DECLARATIONS, LOOKING
from patchdiff.client.tools.tool import PREFIX
from patchdiff.errors import Refusal
from patchdiff.receipts import Measure, Part, check_budget, estimate_tokens, measure

RETRIED = ("reply_malformed", "reply_incomplete")
PAUSE_SECONDS = 0.25
LEFT_OUT = "[This answer is now left out, to stay within the budget. Ask again for the part that you need.]"


@dataclass
class Conversation:
    brief: str
    turns: list[Turn] = field(default_factory=list)

    def with_note(self, note: str) -> "Conversation":
        if not self.turns:
            return replace(self, brief=f"{self.brief}\n\n{note}")
        last = self.turns[-1]
        return replace(self, turns=[*self.turns[:-1], last._replace(note=f"{last.note}\n\n{note}".strip())])

    def leave_out_oldest(self) -> bool:
        """Give up one answer that can be had again, but none that the model has yet to see. False if there is none."""
        for number, turn in enumerate(self.turns[:-1]):
            for index, (call, result) in enumerate(zip(turn.calls, turn.results, strict=True)):
                if call.name.removeprefix(PREFIX) in LOOKING and len(result) > len(LEFT_OUT):
                    results = [*turn.results[:index], LEFT_OUT, *turn.results[index + 1 :]]
                    self.turns[number] = turn._replace(results=results)
                    return True
        return False


class Model:
    def __init__(self, journal: Journal, endpoint: Endpoint, limits: Limits) -> None:
        self.journal, self.endpoint, self.limits = journal, endpoint, limits
        self.dialect = Dialect(tools=limits.tools, reply_tokens=limits.reply_tokens)

    @cached_property
    def provider(self) -> Provider:
        return Provider(self.endpoint, self.limits.seconds)

    def payload(self, conversation: Conversation) -> str:
        system = prompts.system_prompt(self.dialect.tools)
        return payload_for(self.endpoint, self.dialect, system, DECLARATIONS, conversation.brief, conversation.turns)

    def room(self, conversation: Conversation) -> int:
        return self.limits.budget_tokens - estimate_tokens(self.payload(conversation))

    def ask(self, step: str, conversation: Conversation) -> Reply:
        failures, sent = 0, conversation
        while True:
            try:
                return self._request(step, sent)
            except Refusal as refusal:
                if refusal.code == "endpoint_failed" and give_way(self.dialect, refusal):
                    continue
                failures += 1
                if refusal.code not in RETRIED or refusal.details.get("final") or failures > self.limits.retries:
                    raise
                if (
                    refusal.details.get("too_long")
                    and self.room(shorter := conversation.with_note(prompts.CUT_OFF)) > 0
                ):
                    sent = shorter
                time.sleep(min(PAUSE_SECONDS * 2**failures, 10))

    def _request(self, step: str, conversation: Conversation) -> Reply:
        payload = self.payload(conversation)
        measured = measure(payload)
        self._check_limits(measured)
        self._store_receipt(step, measured, conversation)
        provider, reply, began = self.provider, Reply(), time.monotonic()
        try:
            with contextlib.closing(provider.send(payload, self.journal.check_wanted)) as chunks:
                read_reply(chunks, reply)
            if not self.endpoint.allow_other_model:
                check_model(self.endpoint.model, reply)
        except Refusal as refusal:
            refusal.message = self.endpoint.without_key(refusal.message)
            self._record(step, f"not used. {refusal.message} [{refusal.code}]", reply, measured, began)
            raise
        self._clean(reply)
        said = ", ".join(call.name[:40] for call in reply.calls) or f"{len(reply.text):,} characters of text"
        self._record(step, said, reply, measured, began)
        return reply

    def _check_limits(self, measured: Measure) -> None:
        replies = [record for record in self.journal.this_round if record["status"] == "replied"]
        advice = "Its edits are kept. Resume the change for another round, or raise the limit."
        if len(replies) >= self.limits.max_turns:
            raise stopped(f"Stopped at the limit of {self.limits.max_turns} turns.", advice)
        spent = sum(map(_cost, replies))
        if spent + measured.estimated_tokens > self.limits.max_tokens:
            message = f"Stopped at the limit of {self.limits.max_tokens:,} tokens: {spent:,} are spent"
            raise stopped(f"{message}, and the next request is an estimated {measured.estimated_tokens:,}.", advice)

    def _store_receipt(self, step: str, measured: Measure, conversation: Conversation) -> None:
        budget, label = self.limits.budget_tokens, f"Request to {self.endpoint.model[:100]} ({step})"
        try:
            self.journal.post("/receipts", **measured.as_json(), budget_tokens=budget, label=label)
        except Refusal as refusal:
            if refusal.code != "budget_exceeded":
                raise
        check_budget(measured.estimated_tokens, budget, [Part("the task", estimate_tokens(conversation.brief), False)])

    def _clean(self, reply: Reply) -> None:
        """The key must not reach a file, even from a server that echoes it. Each call needs an id of its own."""
        hide, taken = self.endpoint.without_key, len(self.journal.records)
        reply.pieces, reply.models = [hide(reply.text)], [storable(hide(name)) for name in reply.models]
        ids = [call.id for call in reply.calls]
        reply.calls = [
            Call(
                call.id if call.id and ids.count(call.id) == 1 else f"c{taken:05}{index:03}",
                hide(call.name),
                json.loads(hide(json.dumps(call.arguments))),
            )
            for index, call in enumerate(reply.calls)
        ]

    def _record(self, step: str, summary: str, reply: Reply, measured: Measure, began: float) -> None:
        hide, requested = self.endpoint.without_key, self.endpoint.model
        has_answered = reply.models or reply.stop_reason
        warnings = warnings_about(reply, requested, measured.estimated_tokens) if has_answered else []
        self.journal.record(
            step,
            "replied",
            summary,
            milliseconds=milliseconds_since(began),
            prompt_tokens=reply.prompt_tokens,
            completion_tokens=reply.completion_tokens,
            estimated_tokens=measured.estimated_tokens,
            payload_sha256=measured.sha256,
            model_requested=requested,
            model_served=storable(hide(reply.served(requested))),
            warnings=[storable(hide(warning)) for warning in warnings],
        )


def _cost(reply: Record) -> int:
    """A server that counts nothing, or too little, must not lift the limit."""
    counted = reply.get("prompt_tokens", 0)
    prompt = max(counted, reply.get("estimated_tokens", 0)) if reply.get("warnings") or not counted else counted
    return int(prompt + reply.get("completion_tokens", 0))

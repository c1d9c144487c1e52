"""Putting a model's reply together from its events, in either protocol, and judging it."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from patchdiff.client.loop.events import Event, incomplete, malformed, read_events
from patchdiff.errors import Refusal
from patchdiff.model_names import is_same_model

T = TypeVar("T")

# OpenAI's and Anthropic's reasons for a finished reply, and what local servers say instead. No other is trusted.
FINISHED = ("stop", "tool_calls", "function_call", "end_turn", "tool_use", "stop_sequence", "eos", "eos_token")
TOO_LONG = ("length", "max_tokens", "model_length", "model_context_window_exceeded")
DECLINED = ("content_filter", "refusal")
# The estimate errs on the high side and counts the JSON around the prompt, so an honest count can be well below it.
LEAST_COUNTED_SHARE = 0.4


class Call(NamedTuple):
    id: str
    name: str
    arguments: dict[str, Any]


@dataclass
class _PartialCall:
    id: str = ""
    name: str = ""
    arguments: str = ""


@dataclass
class Reply:
    """It is filled as the events come, so that a refused reply's model and tokens can still be recorded."""

    pieces: list[str] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    # Every name that the server gave: a router can change models midway.
    models: list[str] = field(default_factory=list)
    stop_reason: str = ""
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    partial: dict[int, _PartialCall] = field(default_factory=dict)
    is_declined: bool = False

    @property
    def text(self) -> str:
        # A server may split a surrogate pair between two chunks.
        return "".join(self.pieces).encode("utf-16", "surrogatepass").decode("utf-16", "replace")

    def served(self, requested: str) -> str:
        """The first name that is not the requested model's, if there is one."""
        others = [name for name in self.models if not is_same_model(requested, name)]
        return next(iter(others or self.models), "")


def read_reply(chunks: Iterable[bytes], reply: Reply) -> None:
    """Fill `reply`, and raise unless it is well formed and ended on purpose."""
    for event in read_events(chunks):
        if _take(event, reply):
            break
    else:
        raise incomplete("the stream ended without a terminator")
    if reply.stop_reason in TOO_LONG:
        advice = "Allow a longer reply, or ask for less at a time."
        raise incomplete(f"it stopped for length ({reply.stop_reason})", advice, too_long=True)
    if reply.is_declined or reply.stop_reason in DECLINED:
        raise incomplete("the model or its provider declined to answer", "Reword the task.", final=True)
    if reply.stop_reason and reply.stop_reason not in FINISHED:
        raise incomplete(f"it stopped for the reason {reply.stop_reason[:80]!r}")
    reply.calls = [_finished(call) for call in reply.partial.values()]


def check_model(requested: str, reply: Reply) -> None:
    if (served := reply.served(requested)) and not is_same_model(requested, served):
        raise Refusal(
            "model_mismatch",
            f"The model {requested} was asked for, and {served} answered.",
            "Nothing in its reply was used. Correct the name or the routing, or use --allow-other-model.",
            model_requested=requested,
            model_served=served,
        )


def warnings_about(reply: Reply, requested: str | None, estimated_tokens: int | None) -> list[str]:
    found = []
    if requested and not reply.models:
        found.append("The server did not say which model answered.")
    elif requested and not is_same_model(requested, served := reply.served(requested)):
        found.append(f"The model {requested} was asked for, and {served} answered.")
    if estimated_tokens and reply.prompt_tokens and reply.prompt_tokens < estimated_tokens * LEAST_COUNTED_SHARE:
        found.append(
            f"The server counted {reply.prompt_tokens:,} prompt tokens of an estimated {estimated_tokens:,} that were"
            " sent: it may have cut the prompt."
        )
    return found


def error_text(error: Any) -> str:
    if isinstance(error, dict):
        kind = error.get("code") if isinstance(error.get("code"), str) else error.get("type")
        said = error.get("message") or error.get("error") or error.get("detail") or json.dumps(error)
        return error_text(said) + (f" ({kind})" if kind and kind != "error" else "")
    return " ".join(str(error).split())


def _take(event: Event, reply: Reply) -> bool:
    """Whether it is the last."""
    data, is_whole = event.data, event.name == "whole"
    kind = _field(data, "type", str) or event.name
    if data.get("error") or "error" in (kind, event.name, data.get("object")):
        raise incomplete(f"the server reported an error in it: {error_text(data)[:500]}")
    if kind == "message_stop" and not reply.stop_reason:
        raise incomplete("it ended without a stop reason")
    if kind in ("[DONE]", "message_stop"):
        return True
    if "choices" in data:
        _take_completion(data, reply)
    elif is_whole and isinstance(data.get("content"), list):
        _take_message(data, reply)
    elif is_whole:
        raise malformed("it is neither a chat completion nor a message")
    elif "type" in data or event.name not in ("", "message"):
        _take_message_event(kind, data, reply)
    else:
        _take_completion(data, reply)
        # The barest form of a stream: nothing but pieces of text.
        reply.pieces.append(_field(data, "delta", str) or _field(data, "text", str))
    if is_whole and not reply.stop_reason:
        raise incomplete("it gives no reason for stopping")
    return is_whole


def _take_completion(data: dict[str, Any], reply: Reply) -> None:
    _take_model(data, reply)
    usage = _field(data, "usage", dict)
    reply.prompt_tokens = _count(usage, "prompt_tokens") or reply.prompt_tokens
    reply.completion_tokens = _count(usage, "completion_tokens") or reply.completion_tokens
    for choice in _objects(data, "choices"):
        if _field(choice, "index", int):
            continue
        if choice.get("error"):
            raise incomplete(f"the server reported an error in it: {error_text(choice['error'])[:500]}")
        said = _field(choice, "delta", dict) or _field(choice, "message", dict)
        if isinstance(said.get("content"), list):
            reply.pieces += [_field(part, "text", str) for part in _objects(said, "content")]
        else:
            reply.pieces.append(_field(said, "content", str) or _field(choice, "text", str))
        reply.is_declined |= bool(said.get("refusal"))
        older = [{"function": said["function_call"]}] if said.get("function_call") else []
        for call in _objects(said, "tool_calls") or older:
            _take_call(call, reply)
        _take_stop(_field(choice, "finish_reason", str), reply)


def _take_call(call: dict[str, Any], reply: Reply) -> None:
    function, given_id = _field(call, "function", dict), _field(call, "id", str)
    name, index = _field(function, "name", str), _field(call, "index", int)
    current = reply.partial.get(index)
    # Some servers give every call the index 0, or none. Another id, or a name after whole arguments, begins a new one.
    if current and name and (given_id != current.id if given_id else current.arguments.rstrip().endswith("}")):
        reply.partial = {(-1 - len(reply.partial) if key == index else key): one for key, one in reply.partial.items()}
    current = reply.partial.setdefault(index, _PartialCall())
    current.id, current.name = current.id or given_id, current.name or name
    arguments = function.get("arguments")
    current.arguments += json.dumps(arguments) if isinstance(arguments, dict) else _field(function, "arguments", str)


def _take_message(message: dict[str, Any], reply: Reply) -> None:
    _take_model(message, reply)
    _take_usage(_field(message, "usage", dict), reply)
    for index, block in enumerate(_objects(message, "content")):
        _take_block(index, block, reply)
    _take_stop(_field(message, "stop_reason", str), reply)


def _take_message_event(kind: str, data: dict[str, Any], reply: Reply) -> None:
    """Kinds that we do not know are passed over, as Anthropic asks of its clients."""
    if kind == "message_start":
        _take_message(_field(data, "message", dict), reply)
    elif kind == "content_block_start":
        _take_block(_field(data, "index", int), _field(data, "content_block", dict), reply)
    elif kind == "content_block_delta":
        delta = _field(data, "delta", dict)
        reply.pieces.append(_field(delta, "text", str))
        if call := reply.partial.get(_field(data, "index", int)):
            call.arguments += _field(delta, "partial_json", str)
    elif kind == "message_delta":
        _take_stop(_field(_field(data, "delta", dict), "stop_reason", str), reply)
        _take_usage(_field(data, "usage", dict), reply)


def _take_block(index: int, block: dict[str, Any], reply: Reply) -> None:
    if block.get("type") == "tool_use":
        given = _field(block, "input", dict)
        arguments = json.dumps(given) if given else ""
        reply.partial[index] = _PartialCall(_field(block, "id", str), _field(block, "name", str), arguments)
    elif block.get("type") == "text":
        reply.pieces.append(_field(block, "text", str))


def _take_usage(usage: dict[str, Any], reply: Reply) -> None:
    # `input_tokens` leaves out what the provider had cached.
    names = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
    reply.prompt_tokens = max(sum(_count(usage, name) for name in names), reply.prompt_tokens or 0) or None
    reply.completion_tokens = _count(usage, "output_tokens") or reply.completion_tokens


def _take_model(data: dict[str, Any], reply: Reply) -> None:
    if (name := _field(data, "model", str).strip()[:200]) and name not in reply.models:
        reply.models.append(name)


def _take_stop(reason: str, reply: Reply) -> None:
    """A later `stop` does not undo an earlier `length`."""
    if reason and (not reply.stop_reason or reply.stop_reason in FINISHED):
        reply.stop_reason = reason.lower()


def _finished(call: _PartialCall) -> Call:
    try:
        arguments = json.loads(call.arguments.strip() or "{}", strict=False)
        # Some models encode them twice.
        arguments = json.loads(arguments) if isinstance(arguments, str) else arguments
    except (ValueError, RecursionError):
        arguments = None
    if not call.name or not isinstance(arguments, dict):
        raise malformed(f"the call of {call.name[:80]!r} has no name, or arguments that are not a JSON object")
    return Call(call.id, call.name, arguments)


def _field(data: dict[str, Any], name: str, kind: type[T]) -> T:
    value = data.get(name)
    if value is None:
        return kind()
    if not isinstance(value, kind):
        raise malformed(f"`{name}` in a chunk has the wrong type")
    return value


def _objects(data: dict[str, Any], name: str) -> list[dict[str, Any]]:
    found: list[Any] = _field(data, name, list)
    if not all(isinstance(one, dict) for one in found):
        raise malformed(f"`{name}` in a chunk is not a list of objects")
    return found


def _count(usage: dict[str, Any], name: str) -> int:
    count = usage.get(name)
    return count if type(count) is int and 0 < count < 2**31 else 0

"""The body of a request, in either protocol. What is measured and what is sent are this one string."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from patchdiff.client.loop.endpoints import Endpoint
from patchdiff.client.loop.replies import Call

# Anthropic's API needs a limit.
DEFAULT_REPLY_TOKENS = 8192


class Declaration(NamedTuple):
    name: str
    description: str
    schema: dict[str, Any]


class Turn(NamedTuple):
    """What the model said, and what it was told in return: one result for each call, and then `note`."""

    text: str
    calls: Sequence[Call]
    results: Sequence[str]
    note: str = ""


@dataclass
class Dialect:
    """What the endpoint takes. Each is given up when the endpoint refuses it."""

    tools: bool = True
    stream: bool = True
    usage: bool = True
    limit_name: str = "max_tokens"
    reply_tokens: int | None = None


def payload_for(
    endpoint: Endpoint, dialect: Dialect, system: str, tools: Sequence[Declaration], brief: str, turns: Sequence[Turn]
) -> str:
    """The messages come last, so that a receipt's tail shows how the prompt ends."""
    body: dict[str, Any] = {"model": endpoint.model, "stream": dialect.stream}
    fill = _for_anthropic if endpoint.protocol == "anthropic" else _for_openai
    body |= fill(dialect, system, tools if dialect.tools else (), brief, turns)
    text = json.dumps(body, ensure_ascii=False, separators=(",", ":"))
    return endpoint.without_key(text.encode(errors="replace").decode())


def _for_openai(
    dialect: Dialect, system: str, tools: Sequence[Declaration], brief: str, turns: Sequence[Turn]
) -> dict[str, Any]:
    body: dict[str, Any] = {"stream_options": {"include_usage": True}} if dialect.stream and dialect.usage else {}
    if dialect.reply_tokens:
        body[dialect.limit_name] = dialect.reply_tokens
    if tools:
        functions = [{"name": name, "description": about, "parameters": schema} for name, about, schema in tools]
        body["tools"] = [{"type": "function", "function": function} for function in functions]
    messages: list[dict[str, Any]] = [{"role": "system", "content": system}, {"role": "user", "content": brief}]
    for turn in turns:
        calls = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": json.dumps(call.arguments)},
            }
            for call in turn.calls
        ]
        messages.append({"role": "assistant", "content": turn.text} | ({"tool_calls": calls} if calls else {}))
        for call, result in zip(turn.calls, turn.results, strict=True):
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
        messages += [{"role": "user", "content": turn.note}] if turn.note else []
    return body | {"messages": messages}


def _for_anthropic(
    dialect: Dialect, system: str, tools: Sequence[Declaration], brief: str, turns: Sequence[Turn]
) -> dict[str, Any]:
    body: dict[str, Any] = {"max_tokens": dialect.reply_tokens or DEFAULT_REPLY_TOKENS, "system": system}
    if tools:
        body["tools"] = [{"name": name, "description": about, "input_schema": schema} for name, about, schema in tools]
    messages: list[dict[str, Any]] = [{"role": "user", "content": brief}]
    for turn in turns:
        uses = [{"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments} for call in turn.calls]
        results = [
            {"type": "tool_result", "tool_use_id": call.id, "content": result}
            for call, result in zip(turn.calls, turn.results, strict=True)
        ]
        messages.append({"role": "assistant", "content": [*_text_block(turn.text), *uses]})
        messages.append({"role": "user", "content": [*results, *_text_block(turn.note)]})
    return body | {"messages": messages}


def _text_block(text: str) -> list[dict[str, str]]:
    """The API refuses an empty one."""
    return [{"type": "text", "text": text}] if text.strip() else []

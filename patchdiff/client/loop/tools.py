"""The commands that the model is offered. None of them approves, waives or publishes."""

from typing import Any

from patchdiff.client.loop.payloads import Declaration
from patchdiff.client.tools.table import PROFILES
from patchdiff.client.tools.tool import PREFIX

# These only look, and are the very tools that agents get over MCP.
LOOKING = ("lookup", "read", "context", "check", "test")
OPERATIONS = (
    "match",
    "create_file",
    "modify_file",
    "delete_file",
    "rename_file",
    "replace_symbol",
    "insert_before_symbol",
    "insert_after_symbol",
    "delete_symbol",
    "patch",
)
REASONS_TO_ASK = ("unclear_requirement", "smaller_approach", "no_coverage")
CONTRACT = ("surface", "action", "expect", "cleanup")
TEXT = {"type": "string"}


def _object(required: str, optional: str = "", **shapes: Any) -> dict[str, Any]:
    properties = {name: shapes.get(name, TEXT) for name in f"{required} {optional}".split()}
    return {"type": "object", "properties": properties, "required": required.split()}


def _list(items: dict[str, Any]) -> dict[str, Any]:
    return {"type": "array", "items": items}


def _one_of(*values: str) -> dict[str, Any]:
    return {"type": "string", "enum": list(values)}


def _borrowed(name: str) -> Declaration:
    """Without the arguments that choose a change: the loop has only one."""
    tool = next(tool for tool in PROFILES["agent"] if tool.name.removeprefix(PREFIX) == name)
    properties = {key: shape for key, shape in tool.schema["properties"].items() if "change" not in key}
    return Declaration(name, tool.description.replace(PREFIX, ""), tool.schema | {"properties": properties})


OWN = [
    Declaration(
        "plan",
        "Set the plan. A capability is one testable claim with its proof contract: the surface where it shows, the"
        " action there, what to expect, the cleanup, and test ids. Actions list every file that you will change.",
        _object(
            "capabilities actions",
            "not_doing migration_note",
            capabilities=_list(_object(f"id claim {' '.join(CONTRACT)}", "tests", tests=_list(TEXT))),
            actions=_list(
                _object(
                    "path capability", "symbol reason", reason=_one_of("required", "contract_sync", "mirror", "test")
                )
            ),
            not_doing=_list(_object("what why")),
        ),
    ),
    Declaration(
        "edit",
        "Apply operations, all or none. match: path, match (text that occurs once), replace. create_file, modify_file:"
        " path, text. rename_file: path, to. Symbol operations: path, symbol, text with its indentation. patch: text.",
        _object(
            "intent operations",
            "capability",
            operations=_list(_object("op", "path match replace text symbol to", op=_one_of(*OPERATIONS))),
        ),
    ),
    Declaration("close_layer", "Name the edits since the last layer, and get the checks' findings.", _object("name")),
    Declaration(
        "finish",
        "Declare the final change set, which is then verified. `files` lists every path that differs from the base.",
        _object("summary files", files=_list(TEXT)),
    ),
    Declaration(
        "ask",
        "Stop and ask a person. Only if the requirement is unclear, a much smaller approach exists, or no test covers"
        " the code at `path`.",
        _object("kind text", "options path", kind=_one_of(*REASONS_TO_ASK), options=_list(TEXT)),
    ),
    Declaration("reply", "Answer a reviewer's thread.", _object("thread text", thread={"type": "integer"})),
    Declaration("dead_end", "Record an approach that you have ruled out.", _object("what why", "where")),
]
DECLARATIONS = [*map(_borrowed, LOOKING), *OWN]

"""A plan as an agent sent it, made into a `Plan` or refused with the place of the fault."""

from collections import Counter
from typing import Any, NoReturn, get_args, get_origin

import msgspec

from patchdiff.canonical import storable
from patchdiff.documents import read_document
from patchdiff.edits.paths import check_spelling
from patchdiff.errors import Malformed, Refusal
from review.checks.plan import Plan

MAX_ITEMS = 1000
MAX_TEXT = 10_000
MAX_NAME = 500
MAX_ID = 60
# What the server adds when it shows a plan. They are passed over, so that an answer can be edited and sent back.
SHOWN_ONLY = {"version", "digest", "author", "status", "reviews", "risk", "notes", "derived"}
EXAMPLE = '{"capabilities": [{"id": "C1", "claim": "…"}], "actions": [{"path": "…", "capability": "C1"}]}'


def read_plan(given: Any) -> Plan:
    """From JSON's values, or from the text of JSON or YAML."""
    if isinstance(given, str | bytes):
        given = read_document(given, "The plan", "plan_invalid")
    if isinstance(given, dict):
        given = {name: value for name, value in given.items() if name not in SHOWN_ONLY}
    try:
        plan = msgspec.convert(_tidied(given, Plan, "$"), Plan)
    except msgspec.ValidationError as error:
        fault, _, where = str(error).partition(" - at ")
        _refuse(where.strip("`") or "$", fault, f"The smallest useful plan is {EXAMPLE}")
    if plan == Plan():
        _refuse("$", "It is empty", f"Leave the plan out, or send at least {EXAMPLE}")
    _check_capabilities(plan)
    _check_actions(plan)
    return plan


def _refuse(where: str, fault: str, advice: str) -> NoReturn:
    field = storable(where.removeprefix("$").removeprefix("."))
    message = f"The plan is not valid{f' at `{field}`' if field else ''}. {storable(fault)[:300]}."
    raise Malformed("plan_invalid", message, advice, field=field)


def _tidied(value: Any, kind: Any, where: str) -> Any:
    """Forgives what has one meaning: a null or blank for a field left out, a number for text, one item for a list."""
    if get_origin(kind) is tuple:
        items = value if isinstance(value, list) else [value]
        if len(items) > MAX_ITEMS:
            _refuse(where, f"It has more than {MAX_ITEMS:,} items", "Name folders instead, or split the change.")
        return [_tidied(item, get_args(kind)[0], f"{where}[{at}]") for at, item in enumerate(items)]
    if isinstance(kind, type) and issubclass(kind, msgspec.Struct):
        return _tidied_fields(value, kind, where) if isinstance(value, dict) else value
    text = str(value) if type(value) is int else value
    if not isinstance(text, str):
        return value
    if len(text) > MAX_TEXT or storable(text) != text:
        _refuse(where, f"It is not printable text of up to {MAX_TEXT:,} characters", "Shorten or retype it.")
    if get_args(kind) and text.strip() not in get_args(kind):
        _refuse(where, f"{text[:80]!r} is not a choice", f"Use one of: {', '.join(get_args(kind))}.")
    return text.strip()


def _tidied_fields(given: dict[Any, Any], kind: type[msgspec.Struct], where: str) -> dict[str, Any]:
    known = {field.name: field.type for field in msgspec.structs.fields(kind) if field.name != "derived"}
    if unknown := given.keys() - known.keys():
        _refuse(where, f"There is no field {min(map(str, unknown))[:80]!r}", f"The fields are: {', '.join(known)}.")
    return {
        name: _tidied(value, known[name], f"{where}.{name}")
        for name, value in given.items()
        if value is not None and not (isinstance(value, str) and not value.strip())
    }


def _check_capabilities(plan: Plan) -> None:
    uses = Counter(capability.id for capability in plan.capabilities)
    for at, capability in enumerate(plan.capabilities):
        if len(capability.id) > MAX_ID or not capability.id.isprintable() or uses[capability.id] > 1:
            advice = f"Give each capability an id of its own, of up to {MAX_ID} characters, such as C1."
            _refuse(f"capabilities[{at}].id", f"{capability.id[:80]!r} cannot name this capability alone", advice)


def _check_actions(plan: Plan) -> None:
    ids = [capability.id for capability in plan.capabilities]
    for at, action in enumerate(plan.actions):
        if action.capability and action.capability not in ids:
            advice = f"Use one of: {', '.join(ids[:20])}." if ids else "Add it to `capabilities`, or leave it out."
            _refuse(f"actions[{at}].capability", f"There is no capability {action.capability[:80]!r}", advice)
        if max(len(action.path), len(action.symbol)) > MAX_NAME:
            _refuse(f"actions[{at}]", f"A path or a symbol has at most {MAX_NAME} characters", "Shorten it.")
        if (path := action.path.removeprefix("./").rstrip("/")) != ".":
            try:
                check_spelling(path)
            except Refusal as refusal:
                advice = "Give a file, a folder or a pattern, from the top of the repository."
                _refuse(f"actions[{at}].path", refusal.message.rstrip("."), advice)

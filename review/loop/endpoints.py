"""The models that the dashboard offers. They serve every repository, so only a lead of all of them sets them."""

import re
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from patchdiff.accounts.access import Actor, require
from patchdiff.accounts.models import Role
from patchdiff.client.loop.endpoints import OWN_KEY, check_url, provider_variable
from patchdiff.errors import Malformed, NotFound
from patchdiff.trail.chain import record
from review.loop.models import ModelEndpoint

MODEL_KEYS = re.compile(rf"{OWN_KEY}(_[A-Z0-9_]+)?")


def require_head(actor: Actor) -> None:
    require(actor, Role.LEAD, None, "set the model endpoints, and only one who leads all repositories")


def endpoints_of(actor: Actor) -> QuerySet[ModelEndpoint]:
    require_head(actor)
    return ModelEndpoint.objects.order_by("name")


def endpoint_named(name: str) -> ModelEndpoint:
    if endpoint := ModelEndpoint.objects.filter(name=name).first():
        return endpoint
    advice = "Choose one that the New task form offers. A lead adds them under Tasks, Endpoints."
    raise NotFound("endpoint_not_found", f"There is no model endpoint {name[:80]!r}.", advice)


@transaction.atomic
def set_endpoint(actor: Actor, name: str, **values: Any) -> ModelEndpoint:
    """One of the same name is replaced."""
    require_head(actor)
    check_url(values["url"])
    # Or a lead could have any of the server's secrets sent to an address of their own.
    variable = values["key_variable"]
    if variable and not MODEL_KEYS.fullmatch(variable) and variable != provider_variable(values["url"]):
        raise Malformed(
            "key_variable_invalid",
            "That is not the name of a variable that may hold a model's key.",
            f"Put the key in the server's environment as {OWN_KEY} or {OWN_KEY}_SOMETHING, and give that name here."
            " OPENAI_API_KEY and ANTHROPIC_API_KEY go only to their own providers.",
        )
    endpoint, _ = ModelEndpoint.objects.update_or_create(name=name, defaults=values)
    record("endpoint_set", actor.name, name=name, **values)
    return endpoint


@transaction.atomic
def remove_endpoint(actor: Actor, name: str) -> ModelEndpoint:
    require_head(actor)
    endpoint = endpoint_named(name)
    endpoint.delete()
    record("endpoint_removed", actor.name, name=name)
    return endpoint

"""REST: a loop's steps, and the dashboard's tasks and model endpoints."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from patchdiff.accounts.authentication import actor_of
from patchdiff.client.loop.endpoints import PROTOCOLS
from patchdiff.client.loop.limits import STATUSES, STEPS, Limits
from patchdiff.ledger.repositories import repository_named
from patchdiff.trail.models import Event
from patchdiff.web.rest import Paging, Shape, StrictShape, list_of, page_of, read
from review.changes.queries import change_numbered
from review.loop import actions, endpoints
from review.loop.steps import record_step, steps_of
from review.verify.models import Status

MOST = 2**31 - 1


def _count(help_text: str) -> serializers.IntegerField:
    return serializers.IntegerField(required=False, min_value=0, max_value=2**53, help_text=help_text)


class NewStep(StrictShape):
    step = serializers.ChoiceField(STEPS)
    status = serializers.ChoiceField(STATUSES, help_text="`replied` is one request to the model.")
    summary = serializers.CharField(default="", allow_blank=True, max_length=1000, help_text="For `skipped`, why.")
    milliseconds = _count("How long it took.")
    prompt_tokens = _count("As the model's server counted them. A finished step has the sum of its replies.")
    completion_tokens = _count("Likewise.")
    estimated_tokens = _count("Of the payload that was sent.")
    payload_sha256 = serializers.RegexField(r"^[0-9a-f]{64}$", required=False)
    model_requested = serializers.CharField(required=False, allow_blank=True, max_length=200)
    model_served = serializers.CharField(required=False, allow_blank=True, max_length=200)
    warnings = serializers.ListField(child=serializers.CharField(max_length=1000), required=False, max_length=10)
    cursor = _count("The feedback's cursor up to which people have been answered.")

    def validate(self, told: dict[str, Any]) -> dict[str, Any]:
        if told["status"] == "skipped" and not told["summary"]:
            raise serializers.ValidationError({"summary": "A skipped step needs its reason."})
        return told


class Step(NewStep):
    number = serializers.IntegerField(help_text="Of its event in the change's trail.")
    actor = serializers.CharField()
    mine = serializers.BooleanField(help_text="Whether the caller reported it.")
    at = serializers.DateTimeField()


class ModelEndpoint(StrictShape):
    name = serializers.RegexField(r"^\w[\w .:+-]*$", max_length=64)
    url = serializers.CharField(max_length=2000)
    protocol = serializers.ChoiceField(PROTOCOLS, default=PROTOCOLS[0])
    model = serializers.CharField(max_length=200)
    key_variable = serializers.CharField(
        default="", allow_blank=True, max_length=100, help_text="The worker's environment variable that has the key."
    )
    allow_other_model = serializers.BooleanField(default=False)
    budget_tokens = serializers.IntegerField(default=Limits.budget_tokens, min_value=1, max_value=10**7)
    max_turns = serializers.IntegerField(default=Limits.max_turns, min_value=1, max_value=MOST)
    max_tokens = serializers.IntegerField(default=Limits.max_tokens, min_value=1, max_value=MOST)


class EndpointName(Shape):
    name = serializers.CharField(max_length=64)


class NewTask(StrictShape):
    requirement = serializers.CharField(max_length=100_000)
    endpoint = serializers.CharField(max_length=64, help_text="The name of a model endpoint.")


class Task(Shape):
    change = serializers.IntegerField(source="change_id")
    endpoint = serializers.CharField()
    status = serializers.ChoiceField(Status.values, help_text="`passed`: ready. `incomplete`: it waits for a person.")
    outcome = serializers.CharField()


@extend_schema(methods=["GET"], operation_id="list_steps", parameters=[Paging], responses=list_of(Step))
@extend_schema(methods=["POST"], operation_id="record_step", request=NewStep, responses={201: Step})
@api_view(["GET", "POST"])
def steps(request: Request, id: int) -> Response:
    """What an agent's loop reports of its steps, tokens and models. It is the agent's own claim."""
    actor = actor_of(request)
    change = change_numbered(actor, id)

    def described(event: Event) -> dict[str, Any]:
        return {
            "number": event.number,
            "actor": event.actor,
            "mine": event.actor == actor.name,
            "at": event.at,
            **event.data,
        }

    if request.method != "POST":
        return Response(page_of(request, steps_of(change), described))
    return Response(described(record_step(actor, change, **read(NewStep, request.data))), 201)


@extend_schema(methods=["GET"], parameters=[Paging], responses=list_of(ModelEndpoint))
@extend_schema(methods=["POST"], request=ModelEndpoint, responses={201: ModelEndpoint})
@api_view(["GET", "POST"])
def model_endpoints(request: Request) -> Response:
    """For a lead of all repositories. An endpoint of the same name is replaced."""
    existing = endpoints.endpoints_of(actor_of(request))
    if request.method != "POST":
        return Response(page_of(request, existing, ModelEndpoint().to_representation))
    made = endpoints.set_endpoint(actor_of(request), **read(ModelEndpoint, request.data))
    return Response(ModelEndpoint(made).data, 201)


@extend_schema(request=EndpointName, responses={200: ModelEndpoint})
@api_view(["POST"])
def remove_endpoint(request: Request) -> Response:
    """For a lead of all repositories. Its tasks can then start no new round."""
    endpoints.require_head(actor_of(request))
    return Response(
        ModelEndpoint(endpoints.remove_endpoint(actor_of(request), **read(EndpointName, request.data))).data
    )


@extend_schema(request=NewTask, responses={201: Task})
@api_view(["POST"])
def start_task(request: Request, name: str) -> Response:
    """For a reviewer or lead: open a change, and have a worker take it through the loop."""
    actor = actor_of(request)
    task = actions.start_task(actor, repository_named(name, actor), **read(NewTask, request.data))
    return Response(Task(task).data, 201)


@extend_schema(responses=Task)
@api_view(["GET"])
def show_task(request: Request, id: int) -> Response:
    """How the task behind a change stands, if the dashboard started it."""
    return Response(Task(actions.task_of(change_numbered(actor_of(request), id))).data)


@extend_schema(request=None, responses=Task)
@api_view(["POST"])
def stop_task(request: Request, id: int) -> Response:
    """For a reviewer or lead. The edits stay, and comments no longer start a round."""
    return Response(Task(actions.stop_task(actor_of(request), change_numbered(actor_of(request), id))).data)


@extend_schema(request=None, responses=Task)
@api_view(["POST"])
def continue_task(request: Request, id: int) -> Response:
    """For a reviewer or lead: start another round."""
    return Response(Task(actions.continue_task(actor_of(request), change_numbered(actor_of(request), id))).data)

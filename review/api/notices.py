"""REST: webhooks, deliveries, and the caller's own mail."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from patchdiff.accounts.authentication import actor_of
from patchdiff.ledger.repositories import repository_named
from patchdiff.web.rest import Paging, Shape, StrictShape, list_of, page_of, read
from review.notices import actions
from review.notices.models import Kind, Outcome


class NewWebhook(StrictShape):
    url = serializers.CharField(max_length=2000)
    kinds = serializers.ListField(
        child=serializers.ChoiceField(Kind.values), min_length=1, default=[Kind.YOUR_TURN.value, Kind.PUBLICATION.value]
    )


class Webhook(Shape):
    id = serializers.IntegerField()
    url = serializers.CharField()
    kinds = serializers.ListField(child=serializers.CharField())


class MadeWebhook(Webhook):
    secret = serializers.CharField(help_text="It is shown only here.")


class Delivery(Shape):
    id = serializers.IntegerField()
    key = serializers.UUIDField(help_text="The `webhook-id` header, and the start of a mail's Message-ID.")
    change = serializers.IntegerField(source="change_id", allow_null=True)
    webhook = serializers.IntegerField(source="webhook_id", allow_null=True)
    recipient = serializers.CharField(help_text="A webhook's host, or a person's name.")
    reason = serializers.CharField()
    outcome = serializers.ChoiceField(Outcome.values)
    attempts = serializers.IntegerField()
    answer = serializers.CharField()
    due_at = serializers.DateTimeField(help_text="While it waits, the time of the next attempt.")
    created_at = serializers.DateTimeField()


class Mailbox(StrictShape):
    address = serializers.CharField(allow_blank=True, max_length=254, help_text="Empty turns mail off.")
    your_turn = serializers.BooleanField(default=True)
    publication = serializers.BooleanField(default=True)


@extend_schema(methods=["GET"], parameters=[Paging], responses=list_of(Webhook))
@extend_schema(methods=["POST"], request=NewWebhook, responses={201: MadeWebhook})
@api_view(["GET", "POST"])
def webhooks(request: Request, name: str) -> Response:
    """For a lead."""
    actor = actor_of(request)
    repository = repository_named(name, actor)
    existing = actions.webhooks_of(actor, repository)
    if request.method != "POST":
        return Response(page_of(request, existing, Webhook().to_representation))
    return Response(MadeWebhook(actions.add_webhook(actor, repository, **read(NewWebhook, request.data))).data, 201)


@extend_schema(responses={200: Webhook})
@api_view(["DELETE"])
def remove_webhook(request: Request, name: str, webhook: int) -> Response:
    """For a lead: remove a webhook."""
    actor = actor_of(request)
    return Response(Webhook(actions.remove_webhook(actor, repository_named(name, actor), webhook)).data)


@extend_schema(request=None, responses={202: Delivery})
@api_view(["POST"])
def ping_webhook(request: Request, name: str, webhook: int) -> Response:
    """Queue a signed notice of the type `ping`."""
    actor = actor_of(request)
    return Response(Delivery(actions.ping_webhook(actor, repository_named(name, actor), webhook)).data, 202)


@extend_schema(parameters=[Paging], responses=list_of(Delivery))
@api_view(["GET"])
def list_deliveries(request: Request, name: str) -> Response:
    """For a lead: the last 30 days' webhook calls and mails, newest first."""
    actor = actor_of(request)
    deliveries = actions.deliveries_of(actor, repository_named(name, actor))
    return Response(page_of(request, deliveries, Delivery().to_representation))


@extend_schema(request=None, responses={202: Delivery})
@api_view(["POST"])
def retry_delivery(request: Request, name: str, delivery: int) -> Response:
    """For a lead: send a notice again."""
    actor = actor_of(request)
    return Response(Delivery(actions.retry_delivery(actor, repository_named(name, actor), delivery)).data, 202)


@extend_schema(request=Mailbox, responses=Mailbox)
@api_view(["GET", "PUT"])
def mailbox(request: Request) -> Response:
    """The caller's own address, and the mail that they want."""
    own = actions.mailbox_of(actor_of(request))
    if request.method == "PUT":
        own = actions.set_mailbox(actor_of(request), **read(Mailbox, request.data))
    return Response(Mailbox(own).data)

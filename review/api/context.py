"""REST: context packs, file manifests, and their receipts."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from patchdiff.accounts.authentication import actor_of
from patchdiff.ledger.repositories import repository_named
from patchdiff.receipts import TAIL_CHARACTERS
from patchdiff.web.rest import Paging, Shape, StrictShape, list_of, page_of, read
from review.changes.queries import change_numbered
from review.context import actions, models
from review.context.actions import Place
from review.context.manifests import Wanted
from review.context.packs import DEFAULT_BUDGET, QUOTAS, Order
from review.context.payloads import Payload
from review.context.queries import receipts_of

MAX_BUDGET = 2_000_000
MAX_LINE = 2**31 - 1
ESTIMATE = "An estimate that errs on the high side. No model's tokeniser was asked."
NOTHING_KNOWN: dict[str, Any] = dict.fromkeys(("label", "snapshot", "task_kind", "stage", "budget_tokens"))


def _names(help_text: str, longest: int = 2000, most: int = 200) -> serializers.ListField:
    child = serializers.CharField(max_length=longest)
    return serializers.ListField(child=child, default=list, max_length=most, help_text=help_text)


class Criteria(serializers.ListField):
    def to_internal_value(self, data: Any) -> Any:
        return super().to_internal_value(([data] if data.strip() else []) if isinstance(data, str) else data)


class Budgeted(StrictShape):
    requirement = serializers.CharField(default="", allow_blank=True, max_length=100_000)
    budget_tokens = serializers.IntegerField(default=DEFAULT_BUDGET, min_value=1, max_value=MAX_BUDGET)
    acceptance = Criteria(
        child=serializers.CharField(max_length=10_000), default=list, max_length=200, help_text="They come last."
    )


class NewPack(Budgeted):
    kind = serializers.ChoiceField(list(QUOTAS), required=False, help_text="By default, as the requirement reads.")
    stage = serializers.ChoiceField(["full", "outline"], default="full")
    symbols = _names("Shown whole, or the answer is `budget_exceeded`.")
    paths = _names("Files or folders. Shown whole, or the answer is `budget_exceeded`.")
    contracts_from = _names("Other repositories, which add their declarations only.", 100, 5)


class WantedFile(StrictShape):
    path = serializers.CharField(max_length=2000, trim_whitespace=False)
    start_line = serializers.IntegerField(required=False, min_value=1, max_value=MAX_LINE)
    end_line = serializers.IntegerField(required=False, min_value=1, max_value=MAX_LINE, help_text="Inclusive.")
    why = serializers.CharField(default="", allow_blank=True, max_length=500)

    def validate(self, fields: dict[str, Any]) -> dict[str, Any]:
        if fields.get("end_line", MAX_LINE) < fields.get("start_line", 1):
            raise serializers.ValidationError({"end_line": "It cannot come before `start_line`."})
        return fields


class NewManifest(Budgeted):
    files = serializers.ListField(child=WantedFile(), min_length=1, max_length=500)


class NewReceipt(StrictShape):
    characters = serializers.IntegerField(min_value=0, max_value=MAX_LINE)
    estimated_tokens = serializers.IntegerField(min_value=0, max_value=MAX_LINE)
    sha256 = serializers.RegexField(r"^[0-9a-f]{64}\Z")
    tail = serializers.CharField(max_length=TAIL_CHARACTERS, allow_blank=True, trim_whitespace=False)
    budget_tokens = serializers.IntegerField(required=False, min_value=1, max_value=MAX_LINE)
    label = serializers.CharField(default="", allow_blank=True, max_length=200)  # type: ignore[assignment]
    files = serializers.ListField(child=WantedFile(), default=list, max_length=500)


def ranges_field(help_text: str = "First and last line of each.") -> serializers.ListField:
    return serializers.ListField(child=serializers.ListField(child=serializers.IntegerField()), help_text=help_text)


class ReceiptPiece(Shape):
    layer = serializers.CharField()
    form = serializers.CharField(help_text="whole, summary, skeleton, assertions, fragment or signature.")
    symbol = serializers.CharField()
    why = serializers.CharField()
    ranges = ranges_field()
    estimated_tokens = serializers.IntegerField(help_text="Of the lines that no earlier piece had.")


class ReceiptFile(Shape):
    path = serializers.CharField()
    repository = serializers.CharField(allow_null=True, help_text="Null unless it is another one.")
    sha256 = serializers.CharField(allow_null=True, help_text="Of the whole file: a guard for editing it.")
    ranges = ranges_field()
    lines_left_out = serializers.IntegerField(allow_null=True)
    why = serializers.CharField()
    pieces = ReceiptPiece(many=True)


class ReceiptLayer(Shape):
    layer = serializers.CharField()
    quota_tokens = serializers.IntegerField(allow_null=True, help_text="A layer also gets what others leave.")
    used_tokens = serializers.IntegerField()


class ForeignSnapshot(Shape):
    repository = serializers.CharField()
    snapshot = serializers.CharField()
    age_seconds = serializers.IntegerField()


class Receipt(Shape):
    id = serializers.IntegerField()
    kind = serializers.CharField(help_text="pack, manifest, verifier_pack or claim.")
    claimed = serializers.BooleanField(help_text="A client measured it, and the server never saw the payload.")
    by = serializers.CharField()
    created_at = serializers.DateTimeField()
    change = serializers.IntegerField(allow_null=True, help_text="Null for one of the repository.")
    label = serializers.CharField(allow_null=True)  # type: ignore[assignment]
    characters = serializers.IntegerField()
    estimated_tokens = serializers.IntegerField(help_text=ESTIMATE)
    budget_tokens = serializers.IntegerField(allow_null=True)
    sha256 = serializers.CharField(help_text="Of the text as UTF-8.")
    tail = serializers.CharField(help_text=f"Its last {TAIL_CHARACTERS} characters.")
    base_commit = serializers.CharField()
    snapshot = serializers.CharField(allow_null=True)
    task_kind = serializers.CharField(allow_null=True)
    stage = serializers.CharField(allow_null=True)
    files = ReceiptFile(many=True)
    layers = ReceiptLayer(many=True)
    contracts_from = ForeignSnapshot(many=True)


class PackAmbiguity(Shape):
    kind = serializers.CharField(help_text="several_definitions, not_found, reference or question.")
    subject = serializers.CharField()
    message = serializers.CharField()
    candidates = serializers.ListField(child=serializers.CharField())


class Pack(Shape):
    text = serializers.CharField()
    receipt = Receipt()
    ambiguities = PackAmbiguity(many=True)


def receipt_json(receipt: models.Receipt) -> dict[str, Any]:
    about = {"id": receipt.pk, "kind": receipt.kind, "claimed": receipt.kind == models.Kind.CLAIM}
    about |= {"by": receipt.account.name, "created_at": receipt.created_at, "change": receipt.change_id}
    document: dict[str, Any] = receipt.document
    return about | NOTHING_KNOWN | {"layers": [], "contracts_from": []} | document


def pack_response(payload: Payload, receipt: models.Receipt) -> Response:
    doubts = [doubt._asdict() for doubt in payload.doubts]
    return Response({"text": payload.text, "receipt": receipt_json(receipt), "ambiguities": doubts})


def _in_change(request: Request, id: int) -> Place:
    change = change_numbered(actor_of(request), id)
    return Place(change.repository, change)


def _pack(request: Request, place: Place) -> Response:
    fields = read(NewPack, request.data)
    if change := place.change:
        fields["requirement"] = fields["requirement"] or f"{change.title}\n\n{change.requirement}".strip()
        capabilities = change.plan.plan.capabilities if change.plan else ()
        fields["acceptance"] = fields["acceptance"] or [
            " ".join(filter(None, [f"{one.id}: {one.claim}", one.expect and f"Expected: {one.expect}"]))
            for one in capabilities
        ]
    if not (fields["requirement"] or fields["symbols"] or fields["paths"]):
        raise serializers.ValidationError({"requirement": "Say what the task is, or give `symbols` or `paths`."})
    others = fields.pop("contracts_from")
    return pack_response(*actions.serve_pack(actor_of(request), place, Order(**fields), others))


def _manifest(request: Request, place: Place) -> Response:
    fields = read(NewManifest, request.data)
    files = [Wanted(**file) for file in fields.pop("files")]
    return pack_response(*actions.serve_manifest(actor_of(request), place, files, **fields))


@extend_schema(request=NewPack, responses=Pack)
@api_view(["POST"])
def pack_of_repository(request: Request, name: str) -> Response:
    """What a task needs of the working tree, within a budget."""
    return _pack(request, Place(repository_named(name, actor_of(request))))


@extend_schema(request=NewPack, responses=Pack)
@api_view(["POST"])
def pack_of_change(request: Request, id: int) -> Response:
    """The same through a change's edits. By default the task is the change's, and the criteria are its plan's."""
    return _pack(request, _in_change(request, id))


@extend_schema(request=NewManifest, responses=Pack)
@api_view(["POST"])
def manifest_of_repository(request: Request, name: str) -> Response:
    """Exactly these files and lines, or `budget_exceeded`."""
    return _manifest(request, Place(repository_named(name, actor_of(request))))


@extend_schema(request=NewManifest, responses=Pack)
@api_view(["POST"])
def manifest_of_change(request: Request, id: int) -> Response:
    """Exactly these files and lines, or `budget_exceeded`."""
    return _manifest(request, _in_change(request, id))


@extend_schema(methods=["GET"], operation_id="list_receipts", parameters=[Paging], responses=list_of(Receipt))
@extend_schema(methods=["POST"], operation_id="claim_receipt", request=NewReceipt, responses={201: Receipt})
@api_view(["GET", "POST"])
def receipts(request: Request, id: int) -> Response:
    """With POST, a client stores the receipt of a payload that it measured itself. That is shown as its claim."""
    change = change_numbered(actor_of(request), id)
    if request.method == "GET":
        return Response(page_of(request, receipts_of(change), receipt_json))
    fields = read(NewReceipt, request.data)
    fields["files"] = [_claimed_file(Wanted(**file)) for file in fields["files"]]
    return Response(receipt_json(actions.claim_receipt(actor_of(request), change, fields)), 201)


def _claimed_file(file: Wanted) -> dict[str, Any]:
    ranges = [[file.start_line or 1, file.end_line]] if file.end_line else []
    unknown = dict.fromkeys(("repository", "sha256", "lines_left_out"))
    return {"path": file.path, "ranges": ranges, "why": file.why, "pieces": [], **unknown}

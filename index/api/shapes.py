"""The shapes of the index's queries and answers."""

from typing import Any

from drf_spectacular.utils import inline_serializer
from rest_framework.serializers import (
    BooleanField,
    CharField,
    ChoiceField,
    DateTimeField,
    DictField,
    FloatField,
    IntegerField,
    ListField,
    Serializer,
)

from index.queries.graph import CERTAINTY
from patchdiff.web.rest import Paging, Shape

RESOLUTIONS = list(CERTAINTY)
SYMBOL_HELP = "A bare name, a dotted name, or `path:Qualified.name`."


class Where(Shape):
    change = IntegerField(required=False, min_value=1, max_value=2**62, help_text="Look through this change's overlay.")
    refresh = BooleanField(default=False, help_text="Rescan the working tree first.")


class SymbolQuery(Where, Paging):
    symbol = CharField(max_length=2000, help_text=SYMBOL_HELP)


class ReferencesQuery(SymbolQuery):
    resolution = ChoiceField(RESOLUTIONS, required=False)
    kind = CharField(required=False)


class ImpactQuery(SymbolQuery):
    depth = IntegerField(default=2, min_value=1, max_value=20)


class FileQuery(Where, Paging):
    path = CharField(trim_whitespace=False)


class TestsQuery(Where, Paging):
    symbol = CharField(required=False, max_length=2000, help_text=SYMBOL_HELP)
    path = CharField(required=False, trim_whitespace=False)


class FolderQuery(Where):
    path = CharField(default="", allow_blank=True, trim_whitespace=False, help_text="A file or a folder.")


class SearchQuery(FolderQuery, Paging):
    q = CharField(trim_whitespace=False, max_length=1000)
    regex = BooleanField(default=False, help_text="In Python's syntax; ^ and $ match at each line.")
    ignore_case = BooleanField(default=False)


class FilesQuery(FolderQuery, Paging):
    q = CharField(default="", allow_blank=True, max_length=300, help_text="Part of a path, or a pattern with * and ?.")


class IndexFile(Shape):
    path = CharField(help_text="A folder's ends in a slash.")
    files = IntegerField()


class IndexPlace(Shape):
    path = CharField()
    line = IntegerField()


class IndexTarget(IndexPlace):
    symbol = CharField()


class IndexDefinition(IndexTarget):
    name = CharField()
    qualified = CharField()
    kind = CharField()
    column = IntegerField()
    end_line = IntegerField()
    signature = CharField()
    docstring = CharField()
    exported = BooleanField()
    provenance = CharField()


class IndexAnswerGiven(Shape):
    choice = CharField()
    target = CharField()
    by = CharField()
    at = CharField()


class IndexReference(IndexPlace):
    column = IntegerField()
    name = CharField()
    kind = CharField()
    resolution = ChoiceField(RESOLUTIONS)
    reason = CharField(help_text="Why it is not static, such as `unknown_receiver` or `by_name`.")
    within = CharField(help_text="The symbol that makes the reference.")
    targets = IndexTarget(many=True)
    targets_total = IntegerField()
    external = CharField(help_text="Its dotted name outside the repository, if that is known.")
    answer = IndexAnswerGiven(allow_null=True, help_text="What a person said of it in the ambiguity queue.")


class IndexAffected(IndexDefinition):
    hops = IntegerField()
    layer = ChoiceField(["same_package", "other_package"])
    relation = CharField(help_text="The kind of reference that leads here, or `override`.")
    resolution = ChoiceField(RESOLUTIONS, help_text="The weakest link on the way here.")
    via = CharField()
    reference_line = IntegerField()


class IndexMember(IndexDefinition):
    relation = ChoiceField(["member", "inherited", "implementation", "unimplemented"])
    of = CharField()


class IndexTest(IndexTarget):
    id = CharField()
    source = CharField(help_text="`coverage`, `calls` or `imports`.")  # type: ignore[assignment]
    hops = IntegerField()


class IndexHit(IndexPlace):
    column = IntegerField()
    text = CharField()


class IndexSkipped(Shape):
    path = CharField()
    why = CharField()


class IndexSuggestions(Shape):
    names = ListField(child=CharField())
    text_hits = IndexHit(many=True)


class IndexAnswer(Shape):
    snapshot = CharField()
    truncated = BooleanField(help_text="There is more than this answer holds.")
    by_name = ListField(child=CharField(), help_text="Languages here whose references are matched by name alone.")
    skipped = IndexSkipped(many=True, help_text="The first source files that have no facts.")
    notes = ListField(child=CharField(), help_text="What the answer does not cover, in words.")


def answer_of(shape: type[Shape]) -> Serializer[Any]:
    fields = {
        "results": shape(many=True),
        "total": IntegerField(),
        "next": CharField(allow_null=True),
        **IndexAnswer().get_fields(),
        "matched": ListField(child=CharField(), required=False, help_text="The definitions that `symbol` names."),
        "suggestions": IndexSuggestions(required=False, help_text="Where `symbol` names nothing."),
    }
    return inline_serializer(f"{shape.__name__}List", fields)


class IndexStatus(Shape):
    state = ChoiceField(["waiting", "indexing", "ready"])
    snapshot = CharField()
    done = IntegerField()
    total = IntegerField()
    scanned_at = DateTimeField()
    updated_at = DateTimeField(allow_null=True)
    update_seconds = FloatField(allow_null=True)


class IndexFigures(Shape):
    path = CharField()
    is_folder = BooleanField()
    files = IntegerField()
    source_files = IntegerField()
    measured_files = IntegerField(help_text="The source files whose references are counted.")
    skipped_files = IntegerField()
    definitions = IntegerField()
    definition_coverage = FloatField(allow_null=True, help_text="The share of source files that were read whole.")
    references = IntegerField()
    resolutions = DictField(child=IntegerField())
    resolution_rate = FloatField(allow_null=True, help_text="The share of references that are static or external.")
    provenance = DictField(child=IntegerField())
    generated_share = FloatField(allow_null=True)


class IndexReferenced(IndexDefinition):
    references = IntegerField()


class IndexStaleness(Shape):
    files = IntegerField(help_text="Those that differ between this snapshot and the working tree.", allow_null=True)
    seconds_since_scan = FloatField()


class IndexHealth(IndexFigures, IndexAnswer):
    digest = CharField()
    languages = DictField(child=IntegerField())
    syntax_errors = ListField(child=CharField())
    most_referenced = IndexReferenced(many=True)
    children = IndexFigures(many=True)
    staleness = IndexStaleness()
    update_seconds = FloatField(allow_null=True)


class IndexRebuild(Shape):
    snapshot = CharField()
    digest = CharField()
    previous_digest = CharField()
    files = IntegerField()
    seconds = FloatField()


class IndexExperiment(Shape):
    name = CharField()
    summary = CharField()
    edges = IntegerField()
    broken = ListField(child=CharField())


class IndexSelfcheck(Shape):
    snapshot = CharField()
    status = ChoiceField(["passed", "failed", "incomplete"])
    experiments = IndexExperiment(many=True)

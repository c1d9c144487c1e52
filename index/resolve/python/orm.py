"""What Django adds to a model at run time: its manager, the rows of its queries, and the ends of its relations."""

import re
from collections.abc import Sequence

from index.languages.facts import Arguments, Expression
from index.resolve.model import Symbol
from index.resolve.python import library
from index.resolve.python.flow import PythonFlow
from index.resolve.values import UNKNOWN, Is, Value, Values, external_object, union

MODELS = re.compile(r"django\..*\.(Model|AbstractUser|AbstractBaseUser)")
RELATIONS = re.compile(r"django\..*\.(ForeignKey|OneToOneField|ManyToManyField)")
# Stands for a manager too. Its argument holds the rows.
QUERY_SET = "django.db.models.QuerySet"
MANAGERS = ("objects", "_default_manager", "_base_manager")
ONE_ROW = re.compile(r"a?(get|create|first|last|earliest|latest)")
ROW_AND_FLAG = re.compile(r"a?(get|update)_or_create")
MORE_ROWS = re.compile(
    r"all|none|filter|exclude|order_by|reverse|distinct|annotate|alias|only|defer|using|union|intersection|difference"
    r"|select_related|prefetch_related|select_for_update|a?iterator"
)


class PythonOrm(PythonFlow):
    def member(self, receiver: Value, name: str) -> Values:
        if library.is_object(receiver) and receiver.path == QUERY_SET and not _is_query(name):
            # A relation's manager may be one of the repository's own.
            return UNKNOWN if self.members_named(name) else super().member(receiver, name)
        found = super().member(receiver, name)
        is_added = name in MANAGERS and all(value.kind == Is.EXTERNAL for value in found)
        if is_added and self._is_class(receiver) and self._is_model(receiver):
            return external_object(QUERY_SET, self.instance(receiver, ()))
        return found

    def _is_model(self, value: Value) -> bool:
        return any(base.kind == Is.EXTERNAL and MODELS.fullmatch(base.path) for base in self.lineage(value.symbol))

    def _library_method(self, path: str, receiver: Value, name: str, arguments: list[Expression]) -> Values:
        if receiver.path != QUERY_SET or len(receiver.arguments) != 1:
            return super()._library_method(path, receiver, name, arguments)
        if ROW_AND_FLAG.fullmatch(name):
            return external_object("tuple", receiver.arguments[0], external_object("bool"))
        if ONE_ROW.fullmatch(name):
            return receiver.arguments[0]
        return (receiver,) if MORE_ROWS.fullmatch(name) else UNKNOWN

    def call(self, callee: Value, path: str, arguments: Sequence[Expression], shape: Arguments | None = None) -> Values:
        if callee.kind == Is.EXTERNAL and not callee.number:
            if RELATIONS.fullmatch(callee.path):
                return external_object(callee.path, self._rows(path, arguments))
            if callee.path == "django.shortcuts.get_object_or_404":
                return self._rows(path, arguments)
        return super().call(callee, path, arguments, shape)

    def _rows(self, path: str, arguments: Sequence[Expression]) -> Values:
        """Of the model or query in the first argument. A model that is named in a string is unknown."""
        given = self.evaluate(path, arguments[0]) if arguments else UNKNOWN
        return union(self.instance(one, ()) if self._is_class(one) else _rows_of_query(one) for one in given) or UNKNOWN

    def _described(self, owner: Symbol, value: Value) -> Values:
        if library.is_object(value) and RELATIONS.fullmatch(value.path):
            rows = value.arguments[0] if value.arguments else UNKNOWN
            return external_object(QUERY_SET, rows) if value.path.endswith("ManyToManyField") else rows
        return super()._described(owner, value)


def _is_query(name: str) -> bool:
    is_common = name in (
        "count",
        "exists",
        "values",
        "values_list",
        "update",
        "delete",
        "add",
        "remove",
        "set",
        "clear",
    )
    return is_common or any(names.fullmatch(name) for names in (ONE_ROW, ROW_AND_FLAG, MORE_ROWS))


def _rows_of_query(value: Value) -> Values:
    return library.element(value) if library.is_object(value) and value.path == QUERY_SET else UNKNOWN

"""Queries that are turned into SQL once for each process.

The ORM takes several times as long to build a query as to run it and make its rows. That counts for the few that
nearly every request or sweep makes. All others stay plain querysets.
"""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import QuerySet
from django.db.models.expressions import RawSQL

Row = TypeVar("Row")


@dataclass(frozen=True)
class _Blank:
    place: int


def compiled(build: Callable[..., QuerySet[Any, Row]]) -> Callable[..., list[Row]]:
    """A function for the rows of the queryset that `build` returns.

    `build` runs once, with expressions in place of its arguments. So it can only filter by them, and must depend on
    nothing else that varies in Python, such as its clock. They are keys or text, and reach PostgreSQL as they are.
    """

    @cache
    def template(count: int) -> tuple[QuerySet[Any, Row], Any, str, Any]:
        queryset = build(*(RawSQL("%s", [_Blank(place)]) for place in range(count)))
        compiler = queryset.query.get_compiler(DEFAULT_DB_ALIAS)
        return queryset, compiler, *compiler.as_sql()

    def rows(*values: int | str) -> list[Row]:
        queryset, compiler, sql, parameters = template(len(values))
        filled = [values[one.place] if isinstance(one, _Blank) else one for one in parameters]
        # Copies, since threads share the template and each has a connection of its own.
        compiler, queryset = copy.copy(compiler), queryset.all()
        compiler.connection, compiler.as_sql = connections[DEFAULT_DB_ALIAS], lambda: (sql, filled)
        queryset.query.get_compiler = lambda *_, **__: compiler  # type: ignore[method-assign]
        return list(queryset)

    return rows


def compiled_first(build: Callable[..., QuerySet[Any, Row]]) -> Callable[..., Row | None]:
    """Like `compiled`, for the first row if there is one."""
    rows = compiled(lambda *blanks: build(*blanks)[:1])
    return lambda *values: next(iter(rows(*values)), None)

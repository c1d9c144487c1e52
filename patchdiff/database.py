"""What the apps' models and migrations share."""

import json
from typing import Any

from django.db import migrations, models

from patchdiff.canonical import canonical_json


class JSONText(models.TextField):  # type: ignore[type-arg]
    """JSON in a text column. `jsonb` refuses NUL and lone surrogates, and respells what we hash."""

    _pyi_private_set_type: Any
    _pyi_private_get_type: Any

    def from_db_value(self, value: str | None, *_: object) -> Any:
        return None if value is None else json.loads(value)

    def to_python(self, value: Any) -> Any:
        return value

    def get_prep_value(self, value: Any) -> str | None:
        return None if value is None else canonical_json(value)


def append_only(table: str) -> migrations.RunSQL:
    """Have PostgreSQL itself refuse to change or remove the table's rows."""
    return migrations.RunSQL(
        [
            """
            CREATE OR REPLACE FUNCTION refuse_rewrite() RETURNS trigger LANGUAGE plpgsql AS $$
            BEGIN
                RAISE EXCEPTION '% is append-only', TG_TABLE_NAME USING ERRCODE = 'restrict_violation';
            END $$
            """,
            f"CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON {table}"
            " FOR EACH STATEMENT EXECUTE FUNCTION refuse_rewrite()",
        ],
        f"DROP TRIGGER append_only ON {table}",
    )

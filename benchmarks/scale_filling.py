"""Fill an installation in bulk, by cloning its few real changes. Run in `manage shell`; it reads CHANGES and EVENTS.

The clones' events are copies, so their hashes do not verify: this is for timing only.
"""

import os

from django.apps import apps
from django.db import connection, transaction

from patchdiff.ledger.models import Overlay

# A clone's key is its original's, plus this for each round of copies.
STEP = 1000
DAYS = 300
AGENTS = 20
# No one leaves a change open for months.
CLOSE_OLD = """
UPDATE changes_change SET state = 'abandoned' WHERE state <> 'published' AND updated_at < now() - interval '30 days';
UPDATE ledger_overlay SET is_open = false FROM changes_change WHERE overlay_id = id AND state = 'abandoned'
"""


def tables_of_changes():
    """Every model that leads to a change by its keys."""
    found = {Overlay}
    while more := {
        model
        for model in apps.get_models()
        if model not in found and any(field.related_model in found for field in model._meta.local_concrete_fields)
    }:
        found |= more
    return found


def cloned(field, models):
    column, target = f'original."{field.column}"', field.target_field if field.is_relation else field
    if field.related_model in models or field.primary_key:
        is_uuid = target.get_internal_type() == "UUIDField"
        return f"md5({column}::text || copy)::uuid" if is_uuid else f"{column} + copy * {STEP}"
    if field.get_internal_type() == "DateTimeField":
        return f"{column} - age"
    return column


def fill(changes, events):
    models, real = tables_of_changes(), Overlay.objects.count()
    copies = changes // real - 1
    rounds = (
        f"(SELECT copy, copy * interval '{DAYS} days' / {copies} AS age FROM generate_series({copies}, 1, -1) copy)"
    )
    with transaction.atomic(), connection.cursor() as cursor:
        for model in models:
            fields, table = model._meta.local_concrete_fields, model._meta.db_table
            columns = ", ".join(f'"{field.column}"' for field in fields)
            values = ", ".join(cloned(field, models) for field in fields)
            cursor.execute(f"INSERT INTO {table} ({columns}) SELECT {values} FROM {rounds} rounds, {table} original")
        cursor.execute(CLOSE_OLD)
        # Each change's own events, over and over, up to its share.
        cursor.execute(
            f"""
            INSERT INTO trail_event (chain, number, kind, actor, at, repository, change, snapshot, data, previous, hash)
            SELECT 'change/' || change + copy * {STEP}, place, kind,
                CASE actor WHEN 'agent' THEN 'agent-' || copy % {AGENTS} ELSE actor END,
                at - age + place * interval '1 second', repository, change + copy * {STEP},
                snapshot, data, previous, hash
            FROM {rounds} rounds, (
                SELECT event.*, place FROM trail_chain JOIN generate_series(1, {events // changes}) place ON true
                JOIN trail_event event ON chain = name AND number = (place - 1) % length + 1 WHERE change IS NOT NULL
            ) original ORDER BY copy DESC, change, place;
            INSERT INTO trail_chain (name, length, previous, head, is_signed)
            SELECT name_of_clone, {events // changes}, previous, head, true FROM {rounds} rounds, trail_chain,
                LATERAL (SELECT 'change/' || substr(name, 8)::bigint + copy * {STEP}) clone (name_of_clone)
            WHERE name LIKE 'change/%'
            """
        )
    with connection.cursor() as cursor:
        for model in models:
            if model._meta.auto_field:
                table = model._meta.db_table
                cursor.execute(f"SELECT setval(pg_get_serial_sequence('{table}', 'id'), max(id)) FROM {table}")
        cursor.execute("VACUUM ANALYZE")
        cursor.execute("CHECKPOINT")


def main():
    fill(int(os.environ["CHANGES"]), int(os.environ["EVENTS"]))

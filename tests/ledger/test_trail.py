import pytest
from django.db import IntegrityError, connection, transaction

from patchdiff.trail.chain import first_break, record
from patchdiff.trail.models import Chain

pytestmark = pytest.mark.django_db
HISTORY = ["trail_event", "ledger_transaction", "ledger_targetversion", "ledger_checkpoint", "changes_revision"]
MINE = "chain = 'repository/trailed'"


@pytest.fixture
def chain():
    for number in range(3):
        record("tested", "someone", repository="trailed", text=f"\0 \udce9 {number}")
    return Chain.objects.get(name="repository/trailed")


@pytest.mark.parametrize("table", HISTORY)
@pytest.mark.parametrize("statement", ["DELETE FROM {}", "UPDATE {} SET id = id"])
def test_the_database_refuses_to_rewrite_history(table, statement):
    with pytest.raises(IntegrityError, match="append-only"), transaction.atomic(), connection.cursor() as cursor:
        cursor.execute(statement.format(table))


@pytest.mark.parametrize(
    ("tampering", "complaint"),
    [
        (f"UPDATE trail_event SET actor = 'other' WHERE {MINE} AND number = 2", "event 2 was altered"),
        (f"DELETE FROM trail_event WHERE {MINE} AND number = 2", "event 2 is missing"),
        (f"DELETE FROM trail_event WHERE {MINE} AND number = 3", "after number 2 are missing"),
    ],
)
def test_tampering_breaks_the_chain(chain, tampering, complaint):
    assert first_break(chain) is None
    with connection.cursor() as cursor:
        cursor.execute("SET LOCAL session_replication_role = replica")
        cursor.execute(tampering)
    assert complaint in first_break(chain)

"""A compiled query rests on parts of Django that are not documented, so it is held against the plain one."""

from concurrent.futures import ThreadPoolExecutor

from django.db import connection
from django.utils import timezone

from patchdiff.compiled import compiled, compiled_first
from patchdiff.server.models import Heartbeat
from review.changes.models import Change
from tests.support.api import create


def titled(repository, title):
    changes = Change.objects.filter(title=title, overlay__repository__name=repository).exclude(state="abandoned")
    return changes.select_related("overlay__repository", "revision").order_by("-pk")


def seen(changes):
    return [(one.pk, one.created_at, one.repository.policy, one.revision and one.revision.files) for one in changes]


def test_it_gives_the_rows_of_the_queryset_in_one_query(project, agent, django_assert_num_queries):
    name, odd = project({"a.txt": "a\n"}, tested=False).name, "100% 'sure' %s"
    submitted, draft, abandoned, _ = (agent.open(name, title) for title in (odd, odd, odd, "Other"))
    submitted.verify(create("b.txt", "b\n"))
    abandoned.post("/abandon")
    rows, first = compiled(titled), compiled_first(lambda *values: titled(*values).values_list("pk", flat=True))
    for title, count in ((odd, 2), ("Other", 1), ("' OR ''='", 0)):
        with django_assert_num_queries(1):
            found = seen(rows(name, title))
        assert (found, len(found)) == (seen(titled(name, title)), count)
    assert (first(name, odd), first(name, "Absent")) == (draft.id, None)

    draft.post("/abandon")
    assert first(name, odd) == submitted.id


def test_a_key_too_large_for_its_column_finds_nothing(db):
    assert compiled(lambda number: Change.objects.filter(pk=number))(10**30) == []


def test_each_thread_uses_its_own_connection(db):
    beats = compiled(lambda name: Heartbeat.objects.filter(worker=name))
    uncommitted = Heartbeat.objects.create(worker="uncommitted", at=timezone.now())

    def elsewhere():
        try:
            return beats("uncommitted")
        finally:
            connection.close()

    with ThreadPoolExecutor(1) as thread:
        assert (beats("uncommitted"), thread.submit(elsewhere).result()) == ([uncommitted], [])

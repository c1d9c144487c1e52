"""Facts from other extractors are made again."""

from index.actions import status, update
from index.languages.registry import FACT_SOURCES, ROOT, extractor_version
from index.models import BlobFacts, Update
from patchdiff.ledger.models import Repository


def test_the_version_follows_the_extractors_code(tmp_path):
    assert all(any(ROOT.glob(pattern)) for pattern in FACT_SOURCES)
    versions = set()
    for query in ("(a)", "(b)"):
        (folder := tmp_path / query / "index/languages/queries").mkdir(parents=True)
        (folder / "c.scm").write_text(query)
        versions.add(extractor_version(tmp_path / query))
    assert len(versions) == 2


def test_an_update_replaces_the_facts_of_older_extractors(project):
    repository = Repository.objects.get(name=project({"a.py": "def dig(): ...\n"}, tested=False).name)
    update(repository)
    BlobFacts.objects.create(blob="old", language="python", version=1, summary=b"", facts=b"")
    Update.objects.filter(pk=repository.pk).update(version=1)
    update(repository)
    assert status(repository)["state"] == "ready"
    assert not BlobFacts.objects.filter(version=1).exists()

from review.checks.nodes import SCRIPTS
from review.checks.testcases import go, javascript, python
from review.checks.testcases.model import Case
from review.checks.view import Version


def cases_in(version: Version) -> dict[str, Case]:
    """By name. Of two Python functions with one name the later counts, as it does for the runner."""
    return {case.name: case for case in _cases(version)}


def _cases(version: Version) -> list[Case]:
    path = version.path
    is_named = any(language.FILE.search(path) for language in (go, javascript, python))
    if not version.is_file or not (is_named or version.provenance == "test" or "/test/" in f"/{path}"):
        return []
    if version.provenance == "third-party" or not (root := version.root):
        return []
    if version.language == "python":
        return list(python.cases(path, root))
    if version.language in SCRIPTS:
        return list(javascript.cases(path, root, version.nodes("call_expression")))
    return list(go.cases(path, root)) if version.language == "go" else []

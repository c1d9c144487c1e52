"""The syntax hooks of a preview: would each file that a transaction writes still be well formed?"""

from collections.abc import Iterator, Sequence
from typing import Any

from patchdiff.edits.apply import Outcome
from patchdiff.edits.files import EXECUTABLE, REGULAR, Tree
from patchdiff.edits.text import text_view
from patchdiff.errors import Malformed
from patchdiff.limits import MIB
from patchdiff.syntax.errors import ParseTimeout, SyntaxFault, added_errors, errors_in
from patchdiff.syntax.grammars import DATA_FORMATS, EXTENSIONS, format_of
from patchdiff.syntax.markdown import open_fences

HOOKS = (*EXTENSIONS, *DATA_FORMATS)
MAX_FAULTS = 3
MAX_CHECKED = 4 * MIB
# These are read by their own parsers. Elsewhere an old error may be only a gap in our grammar.
EXACT = ("python", "json", "yaml", "toml")
OPEN_FENCE = "this code fence is never closed"


def written_texts(tree: Tree, outcome: Outcome) -> Iterator[tuple[str, str, str]]:
    """Path, text before and text after, for each written file in a format that we can parse."""
    for path, file in outcome.files.items():
        if file and file.mode in (REGULAR, EXECUTABLE) and format_of(path) and (new := text_view(file.content)):
            source = outcome.moved_from.get(path, path)
            old_file = tree.file(source) if format_of(source) == format_of(path) else None
            old = text_view(old_file.content) if old_file else None
            yield path, old.text if old else "", new.text


def new_faults(path: str, before: str, after: str) -> list[SyntaxFault]:
    if len(after) > MAX_CHECKED:
        raise ParseTimeout
    if format_of(path) != "markdown":
        return added_errors(path, before, after)
    lines = open_fences(after)
    return [SyntaxFault(line, OPEN_FENCE) for line in lines[len(open_fences(before)) :]] if lines else []


def run_hooks(tree: Tree, outcome: Outcome, names: Sequence[str] | None = None) -> list[dict[str, Any]]:
    """One result for each written file. Without `names`, each file gets the hook for its format."""
    wanted = {_hook_named(name) for name in names} if names else set(HOOKS)
    texts = {path: (before, after) for path, before, after in written_texts(tree, outcome)}
    results = []
    for path in (path for path, file in outcome.files.items() if file):
        hook = format_of(path)
        result: dict[str, Any] = {"hook": hook, "path": path, "status": "not_run", "faults": []}
        if path not in texts or hook not in wanted:
            result["reason"] = "its hook was not asked for" if path in texts else "no hook reads this kind of file"
        else:
            try:
                faults = _faults(path, *texts[path])[:MAX_FAULTS]
                result |= {"status": "failed" if faults else "passed", "faults": [fault._asdict() for fault in faults]}
            except ParseTimeout:
                result["reason"] = "it is too large or too intricate to parse"
        results.append(result)
    return results


def _faults(path: str, before: str, after: str) -> list[SyntaxFault]:
    if format_of(path) in EXACT and len(after) <= MAX_CHECKED:
        return errors_in(path, after)
    return new_faults(path, "" if format_of(path) == "markdown" else before, after)


def _hook_named(name: str) -> str:
    """`python`, and also `python_ast`, `json_syntax` or `markdown_fences`."""
    hook = name.lower().replace("-", "_").partition("_")[0]
    if hook not in HOOKS:
        raise Malformed("hook_unknown", f"There is no hook `{name[:80]}`.", f"Name some of: {', '.join(HOOKS)}.")
    return hook

"""The scopes of a file: its definitions, keys or headings, each with its exact extent."""

from functools import lru_cache

from patchdiff.syntax.grammars import ParseTimeout, parse
from patchdiff.syntax.scopes import compiled, data, scripting
from patchdiff.syntax.scopes.model import Scope
from patchdiff.syntax.scopes.outline import outline

RULES = {
    "python": scripting.PYTHON,
    "javascript": scripting.JAVASCRIPT,
    "typescript": scripting.JAVASCRIPT,
    "tsx": scripting.JAVASCRIPT,
    "ruby": scripting.RUBY,
    "php": scripting.PHP,
    "go": compiled.GO,
    "rust": compiled.RUST,
    "java": compiled.JAVA,
    "kotlin": compiled.KOTLIN,
    "csharp": compiled.CSHARP,
    "c": compiled.C,
    "cpp": compiled.C,
    "json": data.JSON,
    "yaml": data.YAML,
    "toml": data.TOML,
}


# A guard and its operation ask for the same text. An incremental parse would serve more cases, but around
# errors its tree depends on the parse before, and replay needs the same scopes every time.
@lru_cache(maxsize=16)
def scopes_of(language: str, text: str) -> tuple[Scope, ...]:
    """In file order, outer before inner. `language` is what `format_of` gives. Raises `ParseTimeout`."""
    if language == "markdown":
        return tuple(data.markdown_scopes(text))
    source = text.encode(errors="replace")
    tree = parse(language, source)
    if tree is None:
        raise ParseTimeout
    return tuple(outline(language, RULES[language], source, tree.root_node))

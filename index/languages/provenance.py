"""Where a file comes from: "hand-written", "test", "generated" or "third-party"."""

import re

HEADER_BYTES = 2048
MINIFIED_LINE_BYTES = 500

_THIRD_PARTY = re.compile(
    r"(^|/)(node_modules|bower_components|_?vendor(ed)?|third[-_]?party|3rd[-_]?party|site-packages|dist-packages"
    r"|\.?venv|\.yarn|Pods)/",
    re.IGNORECASE,
)
_GENERATED = re.compile(
    r"(^|/)(__generated__|_?generated|\.next)/|^((packages|apps)/[^/]+/)?dist/|(^|/)zz_generated[^/]*$"
    r"|(_pb2(_grpc)?\.pyi?|\.pb(\.gw)?\.(go|cc|h)|_pb\.(js|d\.ts|rb)|[.-]min\.(js|mjs|css)|\.bundle\.js|\.(js|css)\.map"
    r"|[._]generated\.\w+|\.gen\.\w+|\.(g|[Dd]esigner)\.cs)$"
    r"|(^|/)(package-lock\.json|pnpm-lock\.yaml|go\.sum|[\w-]+\.lock)$"
)
_TEST = re.compile(
    r"(^|/)(tests|__tests__|__mocks__|testdata|e2e|[\w.]+\.Tests?)/"
    # Deeper down these are as often a library's own tools for testing, such as django/test.
    r"|^((packages|apps|crates)/[^/]+/)?(test|testing|spec)/|(^|/)src/(test|androidTest)/"
    r"|(^|/)(test_[^/]*\.(py|rb|c|cc|cpp)|tests\.(py|rs)|conftest\.py)$"
    r"|(_(unit)?test\.(py|go|rb|rs|c|cc|cpp)|_spec\.rb|\.(test|spec|test-d|cy)\.[cm]?[jt]sx?|[a-z0-9]Tests?\.(java|kt|cs|php))$"
)
# Only a comment or the opening of a docstring counts, so that a generator is not taken for its output.
_HEADER = re.compile(
    rb"^[ \t]*(#+|//+|/?\*+|\"\"\"|<!--)[ \t!*-]*("
    rb"@generated\b|<auto-?generated|(code |file )?(auto(matically)?[- ]?)?generated (by|from|with|code|file)\b"
    rb"|auto(matically)?[- ]?generated\b"
    rb"|(\w+: )?this (file|code|module) (is|was|has been) (auto(matically)?[- ]?|machine[- ])?generated\b"
    rb"|[^\n]{0,200}generated[^\n]{0,200}do not (edit|modify)|[^\n]{0,200}do not (edit|modify)[^\n]{0,200}generated)",
    re.IGNORECASE | re.MULTILINE,
)
_FIRST_STATEMENT = re.compile(rb"^(def|class|func|function|export) ", re.MULTILINE)


def says_generated(content: bytes) -> bool:
    if len(content) > HEADER_BYTES and len(content) / (content.count(b"\n") + 1) > MINIFIED_LINE_BYTES:
        return True
    header = content[:HEADER_BYTES]
    return b"generated" in header.lower() and bool(_HEADER.search(_FIRST_STATEMENT.split(header, 1)[0]))


def provenance(path: str, generated: bool = False) -> str:
    """`generated` is what the content says: `Facts.generated`, or `says_generated` for a file without facts."""
    if _THIRD_PARTY.search(path):
        return "third-party"
    if generated or _GENERATED.search(path):
        return "generated"
    return "test" if _TEST.search(path) else "hand-written"

"""What was not meant to stay: placeholders, debugging aids, scratch files, dead code and silenced tools."""

import re
from collections import Counter
from collections.abc import Iterator

from tree_sitter import Node

from patchdiff.syntax.grammars import COMMENTS, parse
from patchdiff.syntax.placeholders import added_placeholders
from patchdiff.wording import counted
from review.checks.nodes import SCRIPTS, arguments_of, field_text, line_of, parts_of, text_of
from review.checks.rule import Kind, Results, file_rule
from review.checks.view import ChangeView, FileChange
from review.wording import listed, quoted

MAX_PER_FILE = 5
DEBUGGER = re.compile(r"breakpoint|(\w*pu?db|__import__\(.\w*pdb.\))\.set_trace|runtime\.Breakpoint|IPython\.embed")
PRINTER = re.compile(r"print(ln)?|(pprint\.)?pprint|ic|console\.(log|debug|dir|trace)|fmt\.Print(ln|f)?|spew\.Dump")
DEBUG_WORDS = re.compile(r"""\(\s*f?["'`]\W*(DEBUG|debug:|DBG|XXX|HERE\b|(got )?here\W*["'`])""")
PROGRAM = re.compile(r"(^|/)(bin|cmd|scripts?|tools|examples?|docs?|benchmarks?|commands)/|(^|/)(_*main_*|cli|setup)\.")
TEMPORARY = re.compile(
    r"(?i)(\.(orig|rej|bak|backup|old|tmp|temp|sw[op]|pyc)|~)$|(^|/)(__pycache__|\.(pytest|mypy|ruff)_cache)/"
    r"|(^|/)(\.DS_Store|Thumbs\.db|nohup\.out|\.coverage)$|( copy|_backup|_bak)\.\w+$"
    r"|^([^/]+\.log|(tmp|temp|scratch|debug|repro|reproduce)([-_][^/]*|\d*)\.(py|js|ts|sh|txt|json))$"
)
IGNORE = re.compile(
    r"\b(type|pyright|ty): ?ignore|\bnoqa\b|pylint: ?disable|pragma: ?no cover|\bno(sec|lint)\b|lint:ignore"
    r"|@ts-(ignore|expect-error|nocheck)|eslint-disable|(biome|prettier)-ignore|(istanbul|[cv]8) ignore|mypy: ?ignore"
)
IGNORE_WITH_CODES = re.compile(
    rf"(?P<directive>(?:{IGNORE.pattern})[\w-]*)"
    r"(?P<codes>\[[^\]]*\]|(?:[:=] ?|(?<=-line) )[\w@][\w@/-]*(?:, ?[\w@/-]+)*)?"
)
WHOLE_FILE = re.compile(r"@ts-nocheck|eslint-disable\s*\*/|mypy: ?ignore-errors|(ruff|flake8): ?noqa\s*$|skip-file")
# The whole comment, since a TODO that says what and when is an honest note.
UNWRITTEN = re.compile(
    r"(?i)(#|//|/\*)\W*((todo|fixme)\W+(implement|fill in|finish)( (this|me|it|later))?( (function|method|logic))?"
    r"|(todo\W+)?((add|put|insert) (your |the )?|your )(\w+ )?(code|logic|implementation) (goes )?here"
    r"|(placeholder|stub|dummy) implementation|in a real (implementation|app|application)\b.*)\W*$"
)
# Only a file with one of these in a new line is parsed for the rule.
DEBUG_HINT = re.compile(r"(?i)print|console\.|debugger|breakpoint|set_trace|embed|\bic\(|spew")
CAST_HINT = re.compile(r"\bcast\(|\bas\b|<any>")
CODE_LIKE = re.compile(r"[\w.\[\]]+ [-+:]?= \S.*|[\w.]+\(.*\);?|(return|import|from|const|let|var|await) .*[\w;)\]]")

PLACEHOLDER = Kind(
    "placeholder",
    "block",
    "A new comment stands for code that was left out, such as `# ... rest unchanged ...`.",
    "Send the code that the comment stands for, or edit only the part that changes.",
)
STUB = Kind(
    "placeholder",
    "confirm",
    "A new comment says that the code is still to be written, such as `# TODO: implement`.",
    "Write it, or put it under the plan's `not_doing`.",
)
BREAKPOINT = Kind(
    "leftover",
    "confirm",
    "A new breakpoint, or a print that calls itself debugging.",
    "Remove it, or say why it stays.",
)
SCRATCH = Kind("leftover", "confirm", "A new file is named like a backup, a cache or a scratch file.", "Delete it.")
PRINT = Kind("leftover", "note", "A new print in a file that had none and is no program.", "Remove it, or use a log.")
DEAD_CODE = Kind("leftover", "note", "Code is commented out.", "Delete it: the history keeps it.")
SILENCED = Kind("suppression_added", "note", "A new ignore comment or cast.", "Mend what the tool reports, if you can.")
FILE_SILENCED = Kind(
    "suppression_added",
    "confirm",
    "A linter or type checker is switched off for a whole existing file.",
    "Silence only the line that needs it.",
)


@file_rule("placeholders", PLACEHOLDER, STUB)
def placeholders(change: ChangeView, file: FileChange) -> Results:
    if file.is_written_by_hand and file.added:
        for line, comment in added_placeholders(file.path, file.old.text, file.new.text)[:MAX_PER_FILE]:
            yield PLACEHOLDER.found(f"{quoted(comment)} stands for code that was left out.", file.path, line)
    stubs = [node for node in _new_nodes(file, UNWRITTEN, *COMMENTS) if UNWRITTEN.match(text_of(node))]
    for node in stubs[:MAX_PER_FILE] if not PROGRAM.search(file.path) else ():
        yield STUB.found(f"{quoted(text_of(node))} stands for code that is not written yet.", file.path, line_of(node))


def _new_nodes(file: FileChange, hint: re.Pattern[str], *types: str) -> Iterator[Node]:
    """The nodes that start on a line which is new, and not merely moved or indented."""
    if not file.is_written_by_hand:
        return
    moved = Counter(line.strip() for line in file.removed.values())
    lines = set()
    for number, line in file.added.items():
        moved[line.strip()] -= 1
        if moved[line.strip()] < 0 and hint.search(line):
            lines.add(number)
    yield from (node for node in (file.new.nodes(*types) if lines else ()) if line_of(node) in lines)


@file_rule("debugging leftovers", BREAKPOINT, PRINT, SCRATCH)
def debugging(change: ChangeView, file: FileChange) -> Results:
    if (
        file.status in ("added", "renamed")
        and TEMPORARY.search(file.path)
        and not re.search("fixture|testdata", file.path)
    ):
        yield SCRATCH.found(f"{file.path} looks like a temporary file.", file.path)
    stops, prints = [], []
    for node in _new_nodes(file, DEBUG_HINT, "call", "call_expression", "debugger_statement"):
        callee = field_text(node, "function")
        if (
            not callee
            or DEBUGGER.fullmatch(callee)
            or (PRINTER.fullmatch(callee) and DEBUG_WORDS.search(text_of(node)))
        ):
            stops.append(node)
        elif PRINTER.fullmatch(callee) and not re.search(rf"\b{re.escape(callee)}\(", file.old.text):
            prints.append(node)
    for node in stops[:MAX_PER_FILE]:
        yield BREAKPOINT.found(f"{quoted(text_of(node))} is left from debugging.", file.path, line_of(node))
    if prints and not PROGRAM.search(file.path) and not re.search(r"\A#!|__main__|package main", file.new.text):
        yield PRINT.found(_places("new print", prints), file.path, line_of(prints[0]))


@file_rule("commented-out code", DEAD_CODE)
def commented_code(change: ChangeView, file: FileChange) -> Results:
    removed = {line.strip() for line in file.removed.values()}
    dead = []
    for node in _new_nodes(file, re.compile(r"^\s*(#|//)"), *COMMENTS):
        comment = re.sub(r"^(#|//) ?", "", text_of(node))
        code = comment.strip()
        was_code = code in removed and re.search(r"\w.*[(=:]|^return\b", code)
        # What is indented within a comment is an example.
        if was_code or (comment == code and CODE_LIKE.fullmatch(code) and _parses(file, code)):
            dead.append(node)
    if dead:
        yield DEAD_CODE.found(_places("commented-out line", dead), file.path, line_of(dead[0]))


def _parses(file: FileChange, code: str) -> bool:
    tree = parse(file.new.language or "", f"{code}\n".encode(errors="replace"))
    return tree is not None and not tree.root_node.has_error


@file_rule("ignores and casts", SILENCED, FILE_SILENCED)
def suppressions(change: ChangeView, file: FileChange) -> Results:
    casts = ("as_expression", "type_assertion") if file.new.language in SCRIPTS else ("call",)
    written = [*_new_nodes(file, IGNORE, *COMMENTS), *_new_nodes(file, CAST_HINT, *casts)]
    if not (written := sorted(filter(_silenced_by, written), key=line_of)):
        return
    # A line that is edited keeps the ignore or cast that it had.
    had = [_silenced_by(node) for node in file.old.nodes(*COMMENTS, *casts) if line_of(node) in file.removed]
    found = []
    for node in written:
        if same := next((old for old in had if _covers(old, _silenced_by(node))), None):
            had.remove(same)
        else:
            found.append(node)
    if file.old.exists and (whole := [node for node in found if _is_for_whole_file(node)]):
        yield FILE_SILENCED.found(f"{quoted(text_of(whole[0]))} silences the whole file.", file.path, line_of(whole[0]))
    elif found:
        yield SILENCED.found(_places("new ignore or cast", found), file.path, line_of(found[0]))


def _is_for_whole_file(node: Node) -> bool:
    return node.type in COMMENTS and bool(WHOLE_FILE.search(text_of(node)))


def _silenced_by(node: Node) -> set[tuple[str, str]]:
    """Each directive with each of its codes, or with "" for all; for a cast, its type. Empty for any other node."""
    if node.type not in COMMENTS:
        return {("cast", text_of(target)) for target in _cast_types(node)}
    reach = " everywhere" * _is_for_whole_file(node)
    return {
        (found["directive"].replace(" ", "") + reach, code)
        for found in IGNORE_WITH_CODES.finditer(text_of(node))
        for code in re.findall(r"[\w@/-]+", found["codes"] or "") or [""]
    }


def _cast_types(node: Node) -> list[Node]:
    if node.type == "call":
        return arguments_of(node)[:1] if field_text(node, "function") in ("cast", "typing.cast", "t.cast") else []
    # `as const` has no type, and claims nothing.
    return parts_of(node)[:1] if node.type == "type_assertion" else parts_of(node)[1:]


def _covers(old: set[tuple[str, str]], new: set[tuple[str, str]]) -> bool:
    return all((directive, code) in old or (directive, "") in old for directive, code in new)


def _places(noun: str, nodes: list[Node]) -> str:
    if len(nodes) == 1:
        return f"A {noun}: {quoted(text_of(nodes[0]))}."
    headline = f"{counted(len(nodes), noun.replace(' or ', 's or '))}."
    return listed(headline, [f"line {line_of(node)}: {quoted(text_of(node))}" for node in nodes])

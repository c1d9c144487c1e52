"""Database migrations that destroy data, or break the code that is still running."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from review.checks.nodes import STRINGS, ancestors, arguments_of, field_text, line_of, text_of
from review.checks.rule import Kind, Results, file_rule
from review.checks.view import ChangeView, FileChange
from review.wording import listed, quoted

MIGRATION = re.compile(r"(?i)(^|/)(migrations?|migrate|alembic|changelog|drizzle)/|(^|/)(V?\d+[-_][^/]*|schema)\.sql$")
WAY_BACK = re.compile(r"(?i)[._/]down\.sql$|(^|/)U\d+__")
DOWN_SECTION = re.compile(r"(?im)^--\s*(\+goose|\+migrate|migrate:)\s*down")
DOWN_NAME = re.compile(
    r"(?i)((module\.)?exports\.)?(down|downgrade|backwards?|reverse|rollback|state_operations)(?-i:(?![a-z]))"
)
DESTRUCTIVE_CALL = re.compile(
    r"(?:^|\.)(RemoveField|DeleteModel|RenameField|RenameModel|AlterModelTable|truncate"
    r"|(?i:(drop|remove|rename)_?(table|column|schema|collection)s?(IfExists)?))$"
)
NARROWING = re.compile(r"new_column_name\s*=|\btype_\s*=|\bnullable\s*=\s*False")
DESTRUCTIVE_SQL = re.compile(
    r"(?i)\b(DROP\s+(TABLE|SCHEMA|DATABASE)\b|TRUNCATE\s+\S|DELETE\s+FROM\b|RENAME\s+TABLE\b)"
    r"|\bALTER\s+TABLE\b[^;]{0,2000}?\b(DROP\s+(?!CONSTRAINT|INDEX|DEFAULT|NOT\s+NULL|FOREIGN|PRIMARY|KEY|CHECK)\S"
    r"|RENAME\s+(?!CONSTRAINT|INDEX)|(ALTER|MODIFY)\s+(COLUMN\s+)?\S+\s+(SET\s+DATA\s+)?TYPE\b|SET\s+NOT\s+NULL)"
)
BACKFILL_SQL = re.compile(r"(?i)\bUPDATE\s+\S+\s+SET\b")

DESTRUCTIVE = Kind(
    "destructive_migration",
    "confirm",
    "A migration drops, renames or narrows a table or column, or deletes rows.",
    "Take three changes: expand the schema, backfill, then contract once nothing reads the old form. "
    "The backfill is a task of its own, which PatchDIFF never runs.",
)
BACKFILL = Kind(
    "backfill",
    "note",
    "A migration rewrites rows.",
    "Make the backfill a task of its own, in batches. PatchDIFF never runs it on your data.",
)


@file_rule("schema migrations", DESTRUCTIVE, BACKFILL)
def migrations(change: ChangeView, file: FileChange) -> Results:
    if not MIGRATION.search(file.path) or WAY_BACK.search(file.path) or file.provenance == "test" or not file.added:
        return
    steps = (
        _code_steps(file) if file.new.language else _sql_steps(file.new.text, 1) if file.path.endswith(".sql") else ()
    )
    new = sorted({(line, kind) for kind, line in steps if line in file.added})
    for kind, headline in ((DESTRUCTIVE, "can lose data, or break running code"), (BACKFILL, "rewrites rows")):
        if lines := [line for line, found in new if found == kind]:
            places = [f"line {line}: {quoted(file.added[line])}" for line in lines]
            yield kind.found(listed(f"The migration {headline}.", places), file.path, lines[0])


def _sql_steps(text: str, first_line: int) -> Iterator[tuple[Kind, int]]:
    forward = DOWN_SECTION.split(text, maxsplit=1)[0]
    code = re.sub(r"--.*|/\*(?s:.*?)\*/", lambda comment: "\n" * comment[0].count("\n"), forward)
    for kind, pattern in ((DESTRUCTIVE, DESTRUCTIVE_SQL), (BACKFILL, BACKFILL_SQL)):
        yield from ((kind, first_line + code.count("\n", 0, found.end() - 1)) for found in pattern.finditer(code))


def _code_steps(file: FileChange) -> Iterator[tuple[Kind, int]]:
    for node in file.new.nodes("call", "call_expression", *STRINGS):
        callee = field_text(node, "function") or field_text(node, "method")
        if _is_way_back(node):
            continue
        if node.type in STRINGS:
            is_docstring = node.parent and node.parent.type in ("expression_statement", "module", "block")
            yield from () if is_docstring else _sql_steps(text_of(node), line_of(node))
        elif DESTRUCTIVE_CALL.search(callee) or (callee.endswith("alter_column") and NARROWING.search(text_of(node))):
            yield DESTRUCTIVE, line_of(node)
        elif callee.endswith("RunPython"):
            yield BACKFILL, line_of(node)


def _is_way_back(node: Node) -> bool:
    for outer in ancestors(node):
        if outer.type != "call" and any(DOWN_NAME.match(field_text(outer, name)) for name in ("name", "key", "left")):
            return True
        if field_text(outer, "function").endswith("RunSQL") and (given := arguments_of(outer))[1:]:
            return given[1].type != "keyword_argument" and given[1].start_byte <= node.start_byte
    return False

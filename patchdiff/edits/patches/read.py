"""Finding the patches in a text: a diff, a series of mails, or a model's reply with prose around them.

The readers are our own. unidiff and patch-ng go by a hunk's counts, which models get wrong; the tools that
define envelopes and SEARCH/REPLACE blocks take the first match and forgive white space; and none of them
tells a patch that was cut short from a whole one.

Each format's reader consumes its own content, so a line of content is never taken for another's opening.
"""

import email
import re

from patchdiff.edits.patches import blocks, envelope, unified
from patchdiff.edits.patches.budget import Budget, too_large
from patchdiff.edits.patches.cursor import COLOUR, Cursor
from patchdiff.edits.patches.model import CONTEXT, FORMATS, FilePatch, malformed, truncated
from patchdiff.edits.patches.names import Exists
from patchdiff.edits.patches.unified_hunks import at_file_names
from patchdiff.edits.text import wide_view
from patchdiff.limits import MAX_PATCH_FILES

BOM = b"\xef\xbb\xbf"
COMMIT = re.compile(rb"(From|commit) [0-9a-f]{40,64}\b")
MAIL_START = re.compile(rb"^(?=From [0-9a-f]{40,64} )", re.MULTILINE)
ENCODED_MAIL = re.compile(rb"^Content-Transfer-Encoding: *(quoted-printable|base64)", re.MULTILINE | re.IGNORECASE)
STATISTICS = re.compile(rb" (\d{1,9}) files? changed")
OPENING = re.compile(rb"\s*(diff -|--- |\*\*\* |<<<<<|-----|>>>>>|@@|Binary files |Only in |From |commit |```diff)")
# Lines that stand for a change that the text does not hold in a form that we can apply.
UNUSABLE = (
    (re.compile(rb"diff --(cc|combined) "), "begins the diff of a merge", "Make a diff against one parent."),
    (re.compile(rb"Binary files .* differ\s*$"), "names a binary file without its bytes", "Use `git diff --binary`."),
    (re.compile(rb"Only in \S+: \S+( \S+)?\s*$"), "names a file without its content", "Use `diff -ruN`."),
    (re.compile(rb"@@( -\d|\s*$| .*@@)"), "begins a hunk of no file", "Put `--- a/PATH` and `+++ b/PATH` above it."),
    (blocks.CLOSE, "closes a block that was not opened", "Begin each block with `<<<<<<< SEARCH`."),
)


def read_patch(patch: bytes, exists: Exists, budget: Budget) -> list[list[FilePatch]]:
    """The diffs in `patch`, in order, each as its files. `exists` settles names that can be read in two ways."""
    patch = _unwrapped(patch)
    # Read as one line, such a diff would be a header that renames its file to all the rest of the text.
    if b"\r" in patch.strip() and b"\n" not in patch.strip():
        raise malformed("The patch's lines end in a lone CR.", "Save it with LF or CRLF line ends.")
    reader = _Reader(Cursor(patch), exists, budget)
    reader.read()
    diffs = [files for files in reader.diffs if files]
    if not diffs:
        raise malformed("The text holds no patch.", FORMATS)
    _check_ending(diffs[-1][-1])
    if len(reader.diffs[-1]) < reader.announced and not reader.is_signed():
        raise truncated(f"after {len(reader.diffs[-1])} of the {reader.announced} files that its mail lists")
    return diffs


def _unwrapped(patch: bytes) -> bytes:
    """Undo what a shell, an editor or a mail program did to the whole text."""
    if view := wide_view(patch):
        patch = view.stored.encode()
    elif patch.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise truncated("inside a UTF-16 character")
    patch = patch.removeprefix(BOM)
    if COLOUR.match(patch):
        patch = COLOUR.sub(b"", patch)
    if re.match(rb"From |[A-Z][\w-]{1,60}: ", patch):
        patch = b"".join(map(_decoded_mail, MAIL_START.split(patch)))
    return patch


def _decoded_mail(mail: bytes) -> bytes:
    head = re.split(rb"\n\r?\n", mail, maxsplit=1)[0]
    if not ENCODED_MAIL.search(head):
        return mail
    body = email.message_from_bytes(mail).get_payload(decode=True)
    return head + b"\n\n" + body if isinstance(body, bytes) else mail


def _check_ending(last: FilePatch) -> None:
    if not last.hunks or last.from_envelope:
        return
    hunk = last.hunks[-1]
    sign, line = hunk.lines[-1 - hunk.gap]
    if sign != CONTEXT and line.endswith(b"\n"):
        if hunk.short:
            advice = "If it is whole, correct the counts in that hunk's header, or end the hunk with context."
            raise truncated(f"in the hunk at its line {hunk.patch_line}, which is shorter than its header says", advice)
        # Only as context do these empty lines make the hunk whole.
        hunk.gap = hunk.gap if hunk.start is None else 0
    last.may_be_cut = hunk.short or hunk.unterminated


class _Reader:
    def __init__(self, cursor: Cursor, exists: Exists, budget: Budget) -> None:
        self.cursor, self.budget = cursor, budget
        self._in_tree = exists
        self.diffs: list[list[FilePatch]] = [[]]
        # How many files the current mail's statistics list.
        self.announced = 0
        self._in_log = False
        self._named: set[str | None] = set()
        self._count = 0
        self._prose_start = 0

    def exists(self, path: str) -> bool:
        return path in self._named or self._in_tree(path)

    def read(self) -> None:
        cursor = self.cursor
        while not cursor.at_end:
            if OPENING.match(cursor.lines[cursor.position]) and (files := self._read_section()):
                self._add(files)
                self._prose_start = cursor.position
            else:
                cursor.position += 1
        if self._count and (self._prose_start < len(cursor.lines)) and _is_cut_opening(cursor):
            raise truncated("in its last line, which begins another part")

    def is_signed(self) -> bool:
        return any(line.rstrip() == b"--" for line in self.cursor.lines[self._prose_start :])

    def _read_section(self) -> list[FilePatch]:
        cursor = self.cursor
        cursor.adopt_wrapping()
        line = cursor.peek()
        if not cursor.indent and COMMIT.match(line):
            self._begin_commit(is_mail=line.startswith(b"From"))
        elif self._in_log and cursor.indent:
            pass  # A commit message may quote a patch.
        elif line.startswith(b"diff --git "):
            return [unified.read_git_file(cursor, self.exists, self.budget)]
        elif at_file_names(cursor):
            return [unified.read_plain_file(cursor, self.exists)]
        elif envelope.OPEN.match(line):
            return envelope.read_envelope(cursor)
        elif blocks.OPEN.match(line):
            previous = self.diffs[-1][-1] if self.diffs[-1] else None
            above = cursor.lines[max(self._prose_start, cursor.position - 8) : cursor.position]
            return [blocks.read_block(cursor, above, previous, self.exists)]
        else:
            self._check_prose(line)
        return []

    def _check_prose(self, line: bytes) -> None:
        cursor = self.cursor
        for pattern, why, advice in UNUSABLE:
            if pattern.match(line):
                raise malformed(f"Line {cursor.number} of the patch {why}.", advice, patch_line=cursor.number)
        if self._count and line.strip() == b"```diff" and re.match(rb"[-+ ](?!-- )", cursor.peek(1)):
            advice = "Put `--- a/PATH`, `+++ b/PATH` and `@@` above it, or leave it out."
            raise malformed(f"The diff at line {cursor.number} of the patch names no file.", advice)

    def _begin_commit(self, is_mail: bool) -> None:
        """Move to the end of a mail's message, which may itself hold a diff."""
        self._in_log, self.announced = True, 0
        self.diffs.append([])
        if not is_mail:
            return
        cursor, ahead, after_rule = self.cursor, 1, False
        while (line := cursor.peek(ahead)) and not (line.startswith(b"From") and COMMIT.match(line)):
            if after_rule and (found := STATISTICS.match(line)):
                # A cover letter lists the whole series, but other mails follow it.
                self.announced = int(found[1])
                cursor.position += ahead
                return
            after_rule = line == b"---\n" or (after_rule and not line.startswith((b"diff --git ", b"@@")))
            ahead += 1

    def _add(self, files: list[FilePatch]) -> None:
        current = self.diffs[-1]
        for file in files:
            if file.blocks and current and current[-1].blocks and current[-1].new_path == file.new_path:
                current[-1].blocks += file.blocks
                continue
            current.append(file)
            self._named.add(file.new_path)
            self._count += 1
        if self._count > MAX_PATCH_FILES:
            raise too_large(f"names more than {MAX_PATCH_FILES:,} files")


def _is_cut_opening(cursor: Cursor) -> bool:
    last = cursor.lines[-1].strip()
    if re.match(rb'--- ("?a/|/dev/null)|diff -[a-zA-Z]+ \S+ \S+$', last):
        return True
    openings = (b"diff --git", b"<<<<<<< SEARCH", b"*** Begin Patch", b"@@ -")
    is_begun = last not in (b"", b"***") and any(opening.startswith(last) for opening in openings)
    return cursor.unterminated and is_begun

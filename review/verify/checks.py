"""The first layer: the checks that run none of the change's code."""

from patchdiff.edits.files import SYMLINK
from patchdiff.ledger.blobs import read_blob
from patchdiff.syntax.grammars import language_of
from review.checks.syntax import check_syntax
from review.verify.evidence import Evidence
from review.verify.wording import counted


def run_checks(evidence: Evidence) -> str:
    for file in evidence.files:
        if file.after and file.after.mode != SYMLINK and language_of(file.path):
            if evidence.is_out_of_time(f"the syntax of {file.path} and the files after it"):
                break
            same_language = file.before and language_of(file.old_path) == language_of(file.path)
            before = read_blob(file.before.blob, file.old_path) if file.before and same_language else b""
            check_syntax(evidence, file.path, before, read_blob(file.after.blob, file.path))
    return counted(len(evidence.files), "file")

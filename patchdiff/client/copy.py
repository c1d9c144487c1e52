"""`patchdiff checkout`."""

import io
import shutil
import tarfile
from pathlib import Path

import click

from patchdiff.client.connection import connect
from patchdiff.client.output import reports, say, say_json
from patchdiff.edits.paths import is_well_spelled
from patchdiff.errors import Conflict
from patchdiff.git import git

# A filter or a template of the user's own must not run on files that no one has approved.
PLAIN_GIT = {"GIT_CONFIG_GLOBAL": "/dev/null", "GIT_CONFIG_NOSYSTEM": "1"}
IDENTITY = ("-c", "user.name=PatchDIFF", "-c", "user.email=checkout@patchdiff.invalid", "-c", "gc.auto=0")


@click.command()
@click.argument("change_id", metavar="CHANGE", type=int)
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.option("--revision", type=click.IntRange(1), help="Default: the change as it stands.")
@reports
def checkout(change_id: int, folder: Path, revision: int | None, as_json: bool) -> None:
    """Copy CHANGE into DIR, a new or empty folder, to try it. There, `git diff` shows the change."""
    connection, path = connect(), f"/changes/{change_id}"
    change = connection.get(path)
    if revision is None and change["state"] != "draft" and change["revision"]:
        revision = change["revision"]["number"]
    try:
        if folder.is_symlink() or (folder.exists() and any(folder.iterdir())):
            raise Conflict("folder_not_empty", f"{folder} is not empty.", "Name a new folder.")
        base, files = (
            connection.send("GET", f"{path}/archive", revision=revision, side=side).content
            for side in ("base", "change")
        )
        left_out = _lay_out(folder, base, files, f"The base of change {change_id}")
    except OSError as error:
        message = f"{error.filename or folder} could not be written: {error.strerror}."
        raise Conflict("write_failed", message, "Mend that, or name another folder.") from None
    if as_json:
        say_json({"change": change_id, "revision": revision, "folder": str(folder.resolve()), "left_out": left_out})
    else:
        say(f"{f'Revision {revision}' if revision else 'The draft'} of change {change_id} is in {folder}.")
        for name in left_out:
            say(f"  left out: {name}")


def _lay_out(folder: Path, base: bytes, files: bytes, message: str) -> list[str]:
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init", "--quiet", env=PLAIN_GIT)
    _unpack(base, folder)
    git(folder, "add", "--all", "--force", env=PLAIN_GIT)
    git(folder, *IDENTITY, "commit", "--quiet", "--allow-empty", "--message", message, env=PLAIN_GIT)
    for inner in folder.iterdir():
        if inner.is_symlink() or inner.is_file():
            inner.unlink()
        elif inner.name != ".git":
            shutil.rmtree(inner)
    left_out = _unpack(files, folder)
    git(folder, "add", "--intent-to-add", "--force", "--ignore-removal", ".", env=PLAIN_GIT)
    return left_out


def _unpack(archive: bytes, folder: Path) -> list[str]:
    """Returns the paths that it could not write. Nothing goes through a symlink, or over another file."""
    left_out = []
    with tarfile.open(fileobj=io.BytesIO(archive), mode="r|gz") as members:
        for member in members:
            place = folder / member.name
            is_linked = any((folder / parent).is_symlink() for parent in Path(member.name).parents[:-1])
            is_taken = place.is_symlink() or place.exists()
            if "comment" in member.pax_headers or not is_well_spelled(member.name) or is_linked or is_taken:
                left_out.append(member.name)
                continue
            place.parent.mkdir(parents=True, exist_ok=True)
            if member.issym():
                place.symlink_to(member.linkname)
            elif member.isdir():
                place.mkdir()
            elif content := members.extractfile(member):
                place.touch(0o777 if member.mode & 0o100 else 0o666)
                place.write_bytes(content.read())
    return sorted(left_out)

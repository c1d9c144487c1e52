"""A backup is one tar file: the database's dump, every key, the branches of the server's own clones, and checksums."""

import contextlib
import os
import re
import shutil
import tarfile
import tempfile
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

import msgspec
from django.conf import settings
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone

from patchdiff import home
from patchdiff.errors import Conflict, Malformed, Refusal
from patchdiff.git import current_branch, git
from patchdiff.hosting import dumps
from patchdiff.ledger.models import Repository
from patchdiff.ledger.scan import hash_file
from patchdiff.server import postgres
from patchdiff.server.database import connect, database_for_command, migrate
from patchdiff.server.locks import lock
from patchdiff.trail.chain import OPERATOR, record

MANIFEST = "manifest.json"
DUMP = "database.dump"
MEMBER = re.compile(r"manifest\.json|database\.dump|client\.json|keys(/[^/]+)+|clones/[^/]+\.bundle")


class Manifest(msgspec.Struct):
    version: str
    made_at: str
    home: str
    migrations: list[tuple[str, str]]
    # Each clone's name, and the branch that it has checked out.
    clones: dict[str, str]
    # Each other member's SHA-256.
    files: dict[str, str]


@contextlib.contextmanager
def _scratch(beside: Path) -> Iterator[Path]:
    try:
        with tempfile.TemporaryDirectory(dir=beside, prefix=".patchdiff-") as folder:
            yield Path(folder)
    except OSError as error:
        message = f"Cannot work with {error.filename or beside}: {error.strerror}."
        raise Refusal("file_unusable", message, "Check the path, its rights and the free space.") from None


def _checksums(folder: Path) -> dict[str, str]:
    files = (path for path in sorted(folder.rglob("*")) if path.is_file() and path != folder / MANIFEST)
    return {str(path.relative_to(folder)): hash_file(path) for path in files}


def _copy_keys(source: Path, target: Path) -> None:
    """Those that the target lacks."""
    for key in (source / "keys").rglob("*"):
        copy = target / key.relative_to(source)
        if key.is_file() and not copy.exists():
            copy.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            home.write_private(copy, key.read_bytes())


def back_up(file: Path) -> Manifest:
    """It does not migrate, so it can be taken just before an upgrade."""
    if file.exists():
        raise Conflict("path_exists", f"{file} exists already.", "Name a new file.")
    nothing = Conflict("nothing_to_back_up", f"{home.home()} has no installation.", "Check PATCHDIFF_HOME.")
    if not settings.DATABASE_URL and not postgres.data_folder().exists():
        raise nothing
    with _scratch(file.parent) as scratch, database_for_command(prepare=connect):
        if not (migrations := list(MigrationRecorder(connection).applied_migrations())):
            raise nothing
        parts = scratch / "parts"
        (parts / "clones").mkdir(parents=True)
        # Before the dump, so that nothing kept beside the keys is ahead of it; and after, for a key made meanwhile.
        _copy_keys(home.home(), parts)
        dumps.dump(parts / DUMP)
        _copy_keys(home.home(), parts)
        if home.client_file().exists():
            shutil.copy(home.client_file(), parts)
        # A published branch that was never pushed is nowhere else.
        clones = {root.name: current_branch(root) for root in home.folder("clones").glob("[!.]*")}
        for name in clones:
            git(home.folder("clones", name), "bundle", "create", f"{parts}/clones/{name}.bundle", "--all")
        made_at = timezone.now().isoformat(timespec="seconds")
        manifest = Manifest(
            version("patchdiff-server"), made_at, str(home.home()), migrations, clones, _checksums(parts)
        )
        (parts / MANIFEST).write_bytes(msgspec.json.encode(manifest))
        _pack(parts, [MANIFEST, *manifest.files], scratch / "whole")
        (scratch / "whole").rename(file)
    return manifest


def _pack(folder: Path, names: list[str], file: Path) -> None:
    file.touch(mode=0o600)
    with file.open("wb") as output:
        with tarfile.open(fileobj=output, mode="w") as archive:
            for name in names:
                archive.add(folder / name, name)
        output.flush()
        os.fsync(output.fileno())


def _unpack(file: Path, folder: Path) -> Manifest:
    try:
        with tarfile.open(file) as archive:
            for member in archive:
                content = archive.extractfile(member) if member.isfile() else None
                if content is None or not MEMBER.fullmatch(member.name) or ".." in member.name.split("/"):
                    raise tarfile.ReadError(f"it holds {member.name[:80]!r}")
                (folder / member.name).parent.mkdir(parents=True, exist_ok=True)
                with (folder / member.name).open("wb") as output:
                    shutil.copyfileobj(content, output)
        if not (folder / MANIFEST).exists():
            raise tarfile.ReadError("it has no manifest")
        manifest = msgspec.json.decode((folder / MANIFEST).read_bytes(), type=Manifest)
        bundles = {f"clones/{name}.bundle" for name in manifest.clones}
        if manifest.files != _checksums(folder) or not manifest.files.keys() >= {DUMP, *bundles}:
            raise tarfile.ReadError("its checksums do not match")
    except (tarfile.TarError, EOFError, msgspec.DecodeError) as error:
        message = f"{file} is damaged, or is not a backup: {str(error).splitlines()[0].rstrip(':')}."
        raise Malformed("backup_invalid", message, "Use a file that `patchdiff backup` wrote.") from None
    if set(manifest.migrations) - MigrationLoader(None).disk_migrations.keys():
        message = f"The backup comes from a newer PatchDIFF, version {manifest.version}."
        raise Conflict("backup_too_new", message, "Upgrade this one first.")
    return manifest


def restore(file: Path) -> Manifest:
    """Into an empty database only, so that it can destroy nothing."""
    with lock("up", wait=False) as is_stopped, _scratch(home.folder()) as parts:
        if not is_stopped:
            advice = "Restore into a new PATCHDIFF_HOME."
            raise Conflict("already_running", f"PatchDIFF is running on {home.home()}.", advice)
        manifest = _unpack(file, parts)
        with database_for_command(prepare=connect):
            if connection.introspection.table_names():
                advice = "Restore into a new PATCHDIFF_HOME, and with DATABASE_URL into a new database."
                raise Conflict("database_not_empty", "The database is not empty. Nothing was changed.", advice)
            # The files first: until the dump is in, a restore that was cut short can be run again.
            _restore_files(parts, manifest)
            dumps.load(parts / DUMP)
            migrate()
            for name in manifest.clones:
                moved = Repository.objects.filter(path=f"{manifest.home}/clones/{name}")
                moved.update(path=str(home.folder("clones", name)))
            record("backup_restored", OPERATOR, made_at=manifest.made_at, dump=manifest.files[DUMP])
    return manifest


def _restore_files(parts: Path, manifest: Manifest) -> None:
    replaced = home.folder("replaced", timezone.now().strftime("%Y%m%d-%H%M%S-%f"))
    # `trail` remembers the latest checkpoint of the database that was here before.
    for name in ("keys", "clones", "trail"):
        if (home.home() / name).exists():
            (home.home() / name).rename(replaced / name)
    _copy_keys(parts, home.home())
    if (client := parts / home.client_file().name).exists():
        home.write_private(home.client_file(), client.read_bytes())
    for name, branch in manifest.clones.items():
        root = home.folder("clones", name)
        git(root, "init", "--quiet", f"--initial-branch={branch or 'main'}")
        git(root, "fetch", "--quiet", "--update-head-ok", f"{parts}/clones/{name}.bundle", "refs/*:refs/*")
        git(root, "reset", "--quiet", "--hard")

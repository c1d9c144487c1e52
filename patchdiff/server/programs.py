"""Finding the programs that PatchDIFF runs, and the command that installs a missing one.

The set-up scripts load this before anything is installed, so it uses the standard library alone.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

OLDEST_POSTGRES = 15
POSTGRES_FOLDERS = (
    "usr/lib/postgresql/*/bin",
    "usr/pgsql-*/bin",
    "usr/libexec/postgresql*",
    "opt/homebrew/opt/postgresql*/bin",
    "usr/local/opt/postgresql*/bin",
    "Applications/Postgres.app/Contents/Versions/*/bin",
)
MAC_CHROMIUM = "/Applications/Chromium.app/Contents/MacOS/Chromium"
NAMES = {name: name for name in ("postgresql", "bubblewrap", "chromium", "curl", "go", "jq", "nodejs", "npm")}
NAMES["redis-server"] = "redis"
APT_NAMES = {"go": "golang-go", "redis-server": "redis-server"}
if not Path("/etc/dpkg/origins/ubuntu").exists():
    APT_NAMES["chromium"] = "chromium-headless-shell"
# Package manager to its install command and its names for our programs.
PACKAGE_MANAGERS = {
    # What Debian only recommends includes a desktop toolkit, and printer and network services.
    "apt-get": ("install -y --no-install-recommends", NAMES | APT_NAMES),
    "dnf": ("install -y", NAMES | {"postgresql": "postgresql-server", "go": "golang"}),
    "zypper": ("install -y", NAMES | {"postgresql": "postgresql-server"}),
    "pacman": ("-S --noconfirm", NAMES),
    "brew": ("install", NAMES | {"postgresql": "postgresql@17", "nodejs": "node", "npm": "node"}),
}


def conda_prefix() -> Path:
    """Where programs from conda-forge go. Root's run under other accounts, which may not reach root's folders."""
    return Path("/opt/patchdiff-programs") if os.geteuid() == 0 else Path(sys.prefix, "programs")


def find_program(name: str) -> Path | None:
    found = shutil.which(name) or shutil.which(name, path=conda_prefix() / "bin")
    return Path(found).resolve() if found else None


def find_browser() -> Path | None:
    # The shell first: it draws the same pages, without the cost of a window's own parts for each tab.
    names = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome", MAC_CHROMIUM)
    return next((Path(found) for name in names if (found := shutil.which(name))), None)


def postgres_installations() -> dict[int, Path]:
    """Major version to the folder of its server programs, for each version that is new enough."""
    folders = [folder for pattern in POSTGRES_FOLDERS for folder in sorted(Path("/").glob(pattern))]
    folders.append(conda_prefix() / "bin")
    if on_path := find_program("initdb"):
        folders.append(on_path.parent)
    found: dict[int, Path] = {}
    for folder in dict.fromkeys(folders):
        is_server = (folder / "initdb").exists() and (folder / "postgres").exists()
        if is_server and (version := postgres_version(folder / "postgres")) >= OLDEST_POSTGRES:
            found.setdefault(version, folder)
    return found


def postgres_version(program: Path) -> int:
    """The major version of one of PostgreSQL's programs, or 0 if it names none."""
    banner = subprocess.run([program, "--version"], capture_output=True, text=True, check=False)
    version = re.search(r"\) (\d+)", banner.stdout)
    return int(version[1]) if version else 0


def system_install_command(programs: list[str]) -> list[str] | None:
    for manager, (verb, names) in PACKAGE_MANAGERS.items():
        if shutil.which(manager) and all(program in names for program in programs):
            sudo = ["sudo"] if os.geteuid() != 0 and manager != "brew" else []
            return [*sudo, manager, *verb.split(), *(names[program] for program in programs)]
    return None


def conda_install_command(programs: list[str], manager: str = "micromamba") -> list[str]:
    verb = "install" if (conda_prefix() / "conda-meta").is_dir() else "create"
    names = dict.fromkeys({"go": "go-nocgo", "npm": "nodejs"}.get(program, program) for program in programs)
    return [manager, verb, "-y", "-p", str(conda_prefix()), "--override-channels", "-c", "conda-forge", *names]


def install_advice(program: str) -> str:
    return "Run: " + " ".join(system_install_command([program]) or conda_install_command([program]))

"""Set up `.venv` and the programs that PatchDIFF runs. Whatever is there already is left alone.

Usage: prepare.py [--dev]. Runs before anything is installed, so it uses the standard library alone.
"""

import fcntl
import hashlib
import os
import runpy
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON = VENV / "bin" / "python"
# The tests run JavaScript projects and a second MCP client. Vite 6 is the last for Node 18, which Debian 12 has.
NODE_TOOLS = (
    "vitest@3.2.7",
    "vite@6",
    "jest@29.7.0",
    "typescript@5.9.3",
    "eslint@9.39.5",
    "@modelcontextprotocol/sdk@1.32.3",
)


def run(*command: str | Path, **options: Any) -> bool:
    try:
        return subprocess.run(command, check=False, stdout=sys.stderr, **options).returncode == 0
    except OSError:
        return False


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def make_venv() -> None:
    if PYTHON.exists() and (VENV / "bin" / "pip").exists():
        return
    say("Making .venv")
    # Debian's Python comes without the part that puts pip into a new environment.
    package = f"python3.{sys.version_info.minor}-venv"
    command = [*(["sudo"] if os.geteuid() else []), "apt-get", "install", "-y", package]
    make = (sys.executable, "-I", "-m", "venv", "--clear", VENV)
    if not (run(*make) or (shutil.which("apt-get") and install_with_system(command) and run(*make))):
        sys.exit(
            f"Python could not make {VENV}. On Debian or Ubuntu, run this and start again:\n  {shlex.join(command)}"
        )


def install_project(dev: bool) -> None:
    pins = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    wanted = hashlib.sha256(pins + os.fsencode(ROOT)).hexdigest()
    stamp = VENV / "installed"
    if stamp.exists() and stamp.read_text() in (f"{wanted} dev", f"{wanted} {'dev' if dev else 'run'}"):
        return
    say("Installing PatchDIFF into .venv")
    pip = (str(PYTHON), "-I", "-m", "pip", "install", "--quiet", "--disable-pip-version-check")
    command = (*pip, "--constraint", "constraints.txt", "--editable", ".[dev]" if dev else ".")
    if not run(*command, "--no-compile", cwd=ROOT):
        sys.exit(f"The installation failed. Once its cause is mended, run this in {ROOT}:\n  {shlex.join(command)}")
    # pip would use one core for this. Like pip, we pass over files that do not compile.
    run(PYTHON, "-I", "-W", "ignore", "-m", "compileall", "-qq", "-j0", VENV / "lib")
    stamp.write_text(f"{wanted} {'dev' if dev else 'run'}")


def install_node_tools() -> None:
    stamp = VENV / "node" / "installed"
    if stamp.exists() and stamp.read_text() == " ".join(NODE_TOOLS):
        return
    say("Installing the JavaScript tools of the tests into .venv/node")
    programs = runpy.run_path(str(ROOT / "patchdiff" / "server" / "programs.py"))
    environment = os.environ | {"PATH": f"{os.environ['PATH']}:{programs['conda_prefix']() / 'bin'}"}
    command = ("npm", "install", "--prefix", str(stamp.parent), "--no-audit", "--no-fund", "--silent", *NODE_TOOLS)
    if not run(*command, env=environment):
        sys.exit(f"The installation failed. Once its cause is mended, run this:\n  {shlex.join(command)}")
    stamp.write_text(" ".join(NODE_TOOLS))


def agrees(command: list[str]) -> bool:
    if command[0] != "sudo":
        return True
    if not sys.stdin.isatty() or not shutil.which("sudo"):
        return False
    return input(f"Run `{shlex.join(command)}`? [y/N] ").strip().lower() in ("y", "yes")


def install_with_system(command: list[str]) -> bool:
    if not agrees(command):
        return False
    say(f"Running {shlex.join(command)}")
    environment = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
    if "apt-get" in command:
        run(*command[: command.index("apt-get") + 1], "update", "-qq", env=environment)
    return run(*command, env=environment)


def missing_programs(programs: dict[str, Any], dev: bool) -> list[str]:
    present = {
        "postgresql": (os.environ.get("DATABASE_URL") and not dev) or programs["postgres_installations"](),
        "bubblewrap": sys.platform != "linux" or programs["find_program"]("bwrap"),
        "chromium": not dev or programs["find_browser"](),
        "nodejs": not dev or programs["find_program"]("node"),
        **{name: not dev or programs["find_program"](name) for name in ("npm", "go", "redis-server", "curl", "jq")},
    }
    return [name for name, found in present.items() if not found]


def install_programs(dev: bool) -> None:
    programs = runpy.run_path(str(ROOT / "patchdiff" / "server" / "programs.py"))
    missing = missing_programs(programs, dev)
    if missing and (command := programs["system_install_command"](missing)):
        install_with_system(command)
        missing = missing_programs(programs, dev)
    manager = next(filter(shutil.which, ("micromamba", "mamba", "conda")), None)
    if manager and (on_conda_forge := [name for name in missing if name != "chromium"]):
        say(f"Installing {' and '.join(on_conda_forge)} from conda-forge")
        run(*programs["conda_install_command"](on_conda_forge, manager), "--quiet")
        missing = missing_programs(programs, dev)
    if missing:
        command = programs["system_install_command"](missing) or programs["conda_install_command"](missing)
        say(f"Missing: {', '.join(missing)}. Run this, and start again:\n  {shlex.join(command)}")
        # Without a sandbox the server still runs, and says so on each verification.
        if dev or missing != ["bubblewrap"]:
            sys.exit(1)


def main() -> None:
    if not shutil.which("git"):
        sys.exit("PatchDIFF needs git. Install it, and start again.")
    with (ROOT / "pyproject.toml").open() as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)
        make_venv()
        if Path(sys.prefix).resolve() != VENV.resolve():
            # Where programs go depends on the environment, so the rest runs inside it.
            os.execv(PYTHON, [str(PYTHON), "-I", __file__, *sys.argv[1:]])
        # pip uses one core, and needs none of the programs.
        with ThreadPoolExecutor(1) as beside:
            project = beside.submit(install_project, "--dev" in sys.argv)
            try:
                install_programs("--dev" in sys.argv)
                if "--dev" in sys.argv:
                    install_node_tools()
            finally:
                project.result()


if __name__ == "__main__":
    main()

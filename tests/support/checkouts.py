"""Small git checkouts for tests."""

import os
import subprocess
from pathlib import Path

IDENTITY = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]

CALCULATOR = {
    "calc.py": "def add(a, b):\n    return a + b\n\n\ndef half(n):\n    return n // 2\n",
    "test_calc.py": (
        "from calc import add, half\n\n\n"
        "def test_add():\n    assert add(1, 2) == 3\n\n\n"
        "def test_half():\n    assert half(3) == 1.5\n"
    ),
}
# For a checkout that is registered with the default policy: see the fixture `project`.
NO_PLUGINS = {"pytest.ini": "[pytest]\naddopts = --disable-plugin-autoload\n"}


def git(root, *arguments, stdin=None):
    command = ["git", *IDENTITY, "-c", "maintenance.auto=false", *arguments]
    return subprocess.run(command, cwd=root, input=stdin, capture_output=True, check=True).stdout


def write(root, files):
    """Text or bytes make a file, a Path makes a symlink, and None deletes."""
    for name, content in files.items():
        path = Path(root, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            path.unlink()
        elif isinstance(content, Path):
            path.symlink_to(content)
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())


def _commit(root):
    git(root, "add", "-A")
    git(root, "commit", "--allow-empty", "-qm", "Work")


def commit(root):
    _commit(root)
    return git(root, "rev-parse", "HEAD").decode().strip()


def make_checkout(root, files):
    root.mkdir(parents=True, exist_ok=True)
    git(root, "init", "-q", "-b", "main")
    write(root, files)
    _commit(root)
    return root


def contents(root, *, with_git=False):
    """Every file's bytes, or a symlink's destination, with its permissions."""
    return {
        str(path.relative_to(root)): (os.fsencode(path.readlink()) if path.is_symlink() else path.read_bytes(), mode)
        for path in root.rglob("*")
        if (path.is_symlink() or path.is_file()) and (with_git or ".git" not in path.relative_to(root).parts)
        for mode in [path.lstat().st_mode & 0o777]
    }

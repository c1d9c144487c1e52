"""The index against go/types. Needs `go` 1.19 or later, and Debian's `apt-get` for the modules' sources."""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import DOWNLOADS
from benchmarks.index_compilers import compare

TRUTH = Path(__file__).with_name("index_go_truth.go")
# Each with the Debian package that holds its source.
TUNED_ON = {
    "github.com/spf13/cobra": "golang-github-spf13-cobra-dev",
    "github.com/gin-gonic/gin": "golang-github-gin-gonic-gin-dev",
}
NOT_TUNED_ON = {
    "go.uber.org/zap": "golang-go.uber-zap-dev",
    "github.com/go-git/go-git/v5": "golang-github-go-git-go-git-dev",
}


def debian_source(module: str, package: str) -> Path:
    unpacked = DOWNLOADS / package
    if not unpacked.exists():
        DOWNLOADS.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as scratch:
            subprocess.run(["apt-get", "download", package], cwd=scratch, check=True, capture_output=True)
            [archive] = Path(scratch).iterdir()
            subprocess.run(["dpkg-deb", "--extract", archive, unpacked], check=True)
    return (unpacked / "usr/share/gocode/src" / re.sub(r"/v\d+$", "", module)).resolve()


def main() -> None:
    chosen = [word for word in sys.argv[1:] if not word.startswith("--")]
    for module, package in (TUNED_ON | NOT_TUNED_ON).items():
        if not chosen or module in chosen:
            root = debian_source(module, package)
            environment = os.environ | {"CGO_ENABLED": "0"}
            calls = json.loads(subprocess.check_output(["go", "run", TRUTH, module, root], env=environment))
            compare(f"{module} ({'tuned on' if module in TUNED_ON else 'not tuned on'})", root, calls)


if __name__ == "__main__":
    main()

"""The index against the TypeScript compiler, on npm packages that ship their sources. Needs `node` and `npm`."""

import json
import subprocess
import sys
from pathlib import Path

from benchmarks.harness import npm_source
from benchmarks.index_compilers import compare

TRUTH = Path(__file__).with_name("index_typescript_truth.cjs")
COMPILER_VERSION = "5.9.3"
# Each with its version and the folder of its sources.
TUNED_ON = {
    "rxjs": ("7.8.2", "src"),
    "@tanstack/query-core": ("5.62.0", "src"),
    "mobx": ("6.13.5", "src"),
    "zod": ("3.25.76", "src"),
    "@reduxjs/toolkit": ("2.5.0", "src"),
    "commander": ("12.1.0", "lib"),
}
NOT_TUNED_ON = {
    "immer": ("10.1.1", "src"),
    "@trpc/server": ("10.45.2", "src"),
    "prosemirror-view": ("1.37.1", "src"),
    "eslint": ("8.57.1", "lib"),
}


def main() -> None:
    compiler = npm_source("typescript", COMPILER_VERSION)
    chosen = [word for word in sys.argv[1:] if not word.startswith("--")]
    for name, (version, folder) in (TUNED_ON | NOT_TUNED_ON).items():
        if not chosen or name in chosen:
            root = npm_source(name, version) / folder
            files = [path.relative_to(root) for path in root.rglob("*") if path.suffix in (".ts", ".tsx", ".js")]
            calls = json.loads(subprocess.check_output(["node", TRUTH, compiler, root, *sorted(files)]))
            compare(f"{name} {version} ({'tuned on' if name in TUNED_ON else 'not tuned on'})", root, calls)


if __name__ == "__main__":
    main()

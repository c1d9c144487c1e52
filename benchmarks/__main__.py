"""Run benchmarks in turn, and end with every target that was missed and every benchmark that failed."""

import argparse
import subprocess
import sys
import time
from pathlib import Path

FOLDER = Path(__file__).parent
# The word with which each benchmark marks a figure that is short of its target.
MISSED = "MISSED"


def known() -> list[str]:
    """The modules that can be run. The others are their parts."""
    modules = sorted(FOLDER.glob("[!_]*.py"))
    return [module.stem for module in modules if '\nif __name__ == "__main__":' in module.read_text()]


def run(name: str) -> list[str]:
    """Its misses, and its failure if it has one. A process of its own gives each a clean start."""
    print(f"\n== {name}", flush=True)
    started, problems = time.monotonic(), []
    command = [sys.executable, "-u", "-m", f"benchmarks.{name}"]
    with subprocess.Popen(command, cwd=FOLDER.parent, stdout=subprocess.PIPE, text=True, errors="replace") as process:
        for line in process.stdout:
            print(line, end="", flush=True)
            if MISSED in line:
                problems.append(f"{name}: {line.strip()}")
    if process.returncode:
        problems.append(f"{name}: FAILED with exit code {process.returncode}")
    print(f"({time.monotonic() - started:.0f} s)")
    return problems


def main() -> int:
    names = known()
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"without any, all of: {', '.join(names)}")
    chosen = [name.removeprefix("benchmarks.") for name in parser.parse_args().names] or names
    if unknown := [name for name in chosen if name not in names]:
        parser.error(f"there is no benchmark {unknown[0]!r}. Use any of: {', '.join(names)}")
    problems = [problem for name in chosen for problem in run(name)]
    print(f"\n== {len(chosen)} run; " + ("missed or failed:" if problems else "no miss and no failure."))
    for problem in problems:
        print(problem)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())

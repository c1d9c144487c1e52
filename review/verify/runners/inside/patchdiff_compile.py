"""Compiles a cached tree once, so that each run need not. It runs none of the project's code.

Usage: patchdiff_compile.py TREE PATH_IN_RUNS MARKER SITE_PACKAGES...
"""

import ast
import contextlib
import importlib.util
import os
import py_compile
import re
import sys

tree, seen_at, marker = sys.argv[1:4]
sys.path += sys.argv[4:]
TEST = re.compile(r"test_.*\.py|.*_test\.py|conftest\.py")
LONG_AGO = 10**9


def compile_for_pytest(file, name):
    """pytest rewrites assertions and keeps bytecode of its own. Should these names change, runs are only slower."""
    from _pytest.assertion import rewrite

    with open(file, "rb") as opened:
        source = opened.read()
    module = ast.parse(source, filename=name)
    rewrite.rewrite_asserts(module, source, name, None)
    code = compile(module, name, "exec", dont_inherit=True)
    if "source_hash" in rewrite._write_pyc_fp.__code__.co_varnames:
        stamp = importlib.util.source_hash(source)
    else:
        # A changed file of the same size must never share its time.
        os.utime(file, (LONG_AGO, LONG_AGO))
        stamp = os.stat(file)
    cached = f"{os.path.dirname(file)}/__pycache__/{os.path.basename(file)[:-3]}{rewrite.PYC_TAIL}"
    with open(f"{cached}.new", "xb") as opened:
        rewrite._write_pyc_fp(opened, stamp, code)
    os.replace(f"{cached}.new", cached)


has_pytest = importlib.util.find_spec("_pytest") is not None
for folder, _, names in os.walk(tree):
    for file in (f"{folder}/{name}" for name in names if name.endswith(".py")):
        name = seen_at + file[len(tree) :]
        with contextlib.suppress(Exception):
            # Checked by hash, so that it is never taken for a changed file's.
            py_compile.compile(file, None, name, True, invalidation_mode=py_compile.PycInvalidationMode.CHECKED_HASH)
            if has_pytest and TEST.fullmatch(os.path.basename(file)):
                compile_for_pytest(file, name)
os.makedirs(marker, exist_ok=True)

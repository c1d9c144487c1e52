"""What an agent is told about its way of working."""

import shlex

from patchdiff.client.tools.editing import edit
from patchdiff.client.tools.table import INSTRUCTIONS, PROFILES


def for_tools(profile: str) -> str:
    if edit not in PROFILES[profile]:
        # The steps below would send this agent to tools that it does not have.
        return f"""\
# Working through PatchDIFF

Use the `patchdiff_*` tools. Do not write files or commit in the checkout.

{INSTRUCTIONS[profile]}

A refusal's `next_action` says what to do. Never weaken a test to pass.
"""
    return """\
# Changing code through PatchDIFF

Every change to this repository goes through the `patchdiff_*` tools. Do not write files or commit in the checkout:
a person approves your change in the browser, and PatchDIFF then writes it.

1. Get the context for the task, look up the callers of what you will change, and read through the tools.
2. Edit, and add a test that fails without your change. For anything but a small fix, send a plan first.
3. Submit. If verification fails, mend the first failure and submit again. Never weaken a test to pass.
4. Give the user the change's address. Wait for feedback, answer each comment, and submit again.

A refusal's `next_action` says what to do. If the task is unclear, ask through the tools instead of guessing.
"""


def for_worktree(program: str) -> str:
    run = shlex.quote(program)
    return f"""\
# Changing code through PatchDIFF

This folder is your own git worktree. Edit and test here as usual, but do not push, merge or write to the main
checkout: a person approves your change in the browser, and PatchDIFF then writes it.

It starts without installed dependencies, such as `node_modules` or `.venv`. Install them here to test locally; the
server tests each revision in any case.

Run `patchdiff` as `{run}`.

1. Find your way with `patchdiff context "TASK"` and `patchdiff index references SYMBOL`.
2. Edit, and add a test that fails without your change. Never weaken a test to pass.
3. `patchdiff submit --from-git --title "TITLE" --requirement "TASK" --wait` prints the change's number and verdict.
4. Send each later revision with `patchdiff submit --from-git --change N --wait`.
5. Give the user the change's address. `patchdiff wait N --timeout 100` prints the reviewer's comments; answer each
   with `patchdiff reply N THREAD "TEXT"`. If the task is unclear, use `patchdiff ask N "QUESTION"`.

Exit codes: 0 passed, 1 failed or needs work, 3 still waiting, 4 tests could not run, 5 refused.
"""

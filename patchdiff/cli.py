"""The `patchdiff` command. Client commands run here; server commands replace this process with one that has Django."""

import importlib
import os
import sys

import click

from patchdiff.loading import loading

# Each has its module under `patchdiff.client`. Only the one that runs is imported: agents start this program often.
CLIENT_COMMANDS = {
    "connect": ("connect.command", "Print or write the set-up of a coding agent."),
    "submit": ("submit", "Submit a patch, or a worktree's own difference."),
    "status": ("changes", "Print a change's state and verdict."),
    "show": ("changes", "Print a change with its files, questions and threads."),
    "diff": ("changes", "Print a change as a patch."),
    "list": ("changes", "List changes."),
    "mcp": ("mcp.command", "Serve the MCP tools over standard input and output."),
    "run": ("loop.run", "Have a model take a requirement to a change that is ready for review."),
    "preflight": ("loop.preflight", "Build a prompt from files, and refuse it if it is over budget."),
    "check-stream": ("loop.check_stream", "Print a model's reply, if it is whole and well formed."),
    "plan": ("plan", "Draft, set and read a change's plan."),
    "check": ("check", "Run the instant checks on a draft."),
    "wait": ("wait", "Wait for a review, a comment or an answer."),
    "reply": ("conversation", "Answer a reviewer's comment."),
    "ask": ("conversation", "Ask a person a question."),
    "abandon": ("changes", "Close a change without publishing it."),
    "verify": ("verify", "Repeat a change's verification."),
    "note": ("note", "Print a change's delivery note."),
    "resume": ("memory", "Print where a change stands, to take it over."),
    "dead-end": ("memory", "Record an approach that failed."),
    "lessons": ("memory", "Read or add a repository's lessons."),
    "context": ("context", "Print the code that a task needs, with a receipt."),
    "hypothesis": ("context", "As a second agent, have a suspicion about a change tested."),
    "index": ("index", "Look up definitions, callers and tests."),
    "review": ("conversation", "Approve or reject a change, or send it back."),
    "answer": ("conversation", "Answer an agent's question."),
    "checkout": ("copy", "Write a copy of a change to a folder."),
    "rebase": ("publish", "Merge a change onto the repository as it is now."),
    "publish": ("publish", "Write an approved change to the working tree or a branch."),
    "revert": ("publish", "Open the change that undoes a published one."),
    "pr": ("github", "Open or follow a pull request."),
    "blame": ("blame", "Lead from a line to its change, proof and approver."),
}
SERVER_COMMANDS = {
    "up": "Run the database, a worker and the web server.",
    "web": "Run the web server alone, on an existing database.",
    "worker": "Run one more worker, here or on another machine.",
    "doctor": "Say what is missing, and how to get it.",
    "repo": "Register repositories and set their policy.",
    "token": "Create, list and revoke tokens, and print sign-in links.",
    "audit": "Check the trail and the log, or purge a leaked secret.",
    "collect": "Remove stored files and caches that nothing needs.",
    "backup": "Write the database and the keys to one file.",
    "restore": "Fill a new installation from a backup.",
    "dbshell": "Open psql on the ledger.",
}


def _client_command(name: str) -> click.Command:
    module = importlib.import_module(f"patchdiff.client.{CLIENT_COMMANDS[name][0]}")
    return next(one for one in vars(module).values() if isinstance(one, click.Command) and one.name == name)


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*CLIENT_COMMANDS, *SERVER_COMMANDS]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _client_command(cmd_name) if cmd_name in CLIENT_COMMANDS else super().get_command(ctx, cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Client commands, which read PATCHDIFF_URL and PATCHDIFF_TOKEN"):
            formatter.write_dl([(name, summary) for name, (_, summary) in CLIENT_COMMANDS.items()])
        with formatter.section("Server commands, which work on PATCHDIFF_HOME"):
            formatter.write_dl(list(SERVER_COMMANDS.items()))


# The entries load nothing. They let click suggest a near name, and `get_command` gives the real client command.
@click.group(
    cls=Commands,
    commands=[click.Command(name) for name in (*CLIENT_COMMANDS, *SERVER_COMMANDS)],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="patchdiff-server")
def commands() -> None:
    """The gate between coding agents and a git repository."""


def main() -> None:
    if sys.argv[1:2] and sys.argv[1] in SERVER_COMMANDS:
        # Isolated, so that a user's own index.py cannot stand in for our `index` package.
        os.execv(sys.executable, [sys.executable, "-I", "-m", "patchdiff.server.manage", *sys.argv[1:]])
    if sys.argv[1:2] and sys.argv[1] in CLIENT_COMMANDS:
        with loading():
            _client_command(sys.argv[1])
    commands()

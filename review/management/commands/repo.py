from argparse import ArgumentParser, FileType
from pathlib import Path
from typing import Any, get_args

import yaml

from patchdiff.documents import read_document
from patchdiff.errors import Conflict, Malformed
from patchdiff.ledger.models import Repository
from patchdiff.ledger.repositories import checkout_root, free_name, repository_named
from patchdiff.ledger.snapshots import manifest
from patchdiff.server.command import ServerCommand, subcommand
from patchdiff.trail.chain import OPERATOR
from patchdiff.wording import counted
from review.policy import SECTIONS, SETTINGS, policy_json
from review.policy.setting import kind_of
from review.remotes.adding import follow_remote
from review.remotes.following import catch_up, remote_of
from review.repositories import add_repository, repository_json, store_policy


def _add_settings(parser: ArgumentParser) -> None:
    parser.add_argument("--policy", type=FileType("rb"), metavar="FILE", help="settings from a JSON or YAML file")
    for title, section in SECTIONS.items():
        group = parser.add_argument_group(title)
        for setting in section:
            values = {"switch": "on|off", "number": "N", "text": "TEXT", "lines": "LINES", "document": "YAML"}
            value = values.get(kind_of(setting)) or "|".join(get_args(setting.type))
            meaning = setting.metadata["meaning"].replace("%", "%%")
            group.add_argument(f"--{setting.name.replace('_', '-')}", metavar=value, help=meaning)


def _given_settings(options: dict[str, Any]) -> dict[str, Any]:
    saved = read_document(options["policy"].read(), "The policy", "policy_invalid") if options["policy"] else {}
    if not isinstance(saved, dict):
        raise Malformed("policy_invalid", "The policy file holds no settings.", "Write `name: value` for each.")
    return saved | {name: options[name] for name in SETTINGS if options[name] is not None}


class Command(ServerCommand):
    help = "Register repositories and set their policy."

    def add_arguments(self, parser: ArgumentParser) -> None:
        verbs = parser.add_subparsers(required=True, metavar="COMMAND")
        add = subcommand(verbs, "add", self.add, "Register a git checkout. Its interpreter and tests are detected.")
        add.add_argument("path", type=Path)
        add.add_argument("--name", help="default: the folder's name")
        add.add_argument("--if-new", action="store_true", help="do nothing if the checkout is registered already")
        _add_settings(add)
        follow = subcommand(verbs, "follow", self.follow, "Clone a git remote, register it, and follow one branch.")
        follow.add_argument("url")
        follow.add_argument("--name", help="default: the last part of the address")
        follow.add_argument("--branch", help="default: the remote's own")
        _add_settings(follow)
        fetch = subcommand(verbs, "fetch", self.fetch, "Catch up with a followed remote now.")
        fetch.add_argument("name")
        change = subcommand(verbs, "set", self.set, "Change a repository's settings; with none given, print them all.")
        change.add_argument("name")
        _add_settings(change)
        subcommand(verbs, "list", self.list, "List the repositories, with the outcome of their trial runs.")

    def add(self, options: dict[str, Any]) -> None:
        root = checkout_root(options["path"])
        repository = Repository.objects.filter(path=str(root)).first() if options["if_new"] else None
        if repository is None:
            repository = add_repository(root, options["name"] or free_name(root), _given_settings(options), OPERATOR)
        self._report_added(options, repository)

    def follow(self, options: dict[str, Any]) -> None:
        given = _given_settings(options)
        self._report_added(options, follow_remote(options["url"], options["branch"], options["name"], given, OPERATOR))

    def fetch(self, options: dict[str, Any]) -> None:
        if (remote := remote_of(repository_named(options["name"]))) is None:
            message = f"{options['name']} is someone's checkout, and follows no remote."
            raise Conflict("not_followed", message, "Run `git pull` in it.")
        commit = catch_up(remote)
        self.report(options, f"{options['name']} is at {commit}.", {"branch": remote.branch, "commit": commit})

    def _report_added(self, options: dict[str, Any], repository: Repository) -> None:
        policy, paths = policy_json(repository.policy), manifest(repository.snapshot)
        lines = [f"Repository {repository.name}: {repository.path}, {counted(len(paths), 'file')}"]
        if any(path.endswith(".py") for path in paths):
            lines.append(f"  interpreter:  {policy['python']}")
        if policy["test_command"] or not policy["suites"]:
            advice = f"none found; give one with `patchdiff repo set {repository.name} --test-command CMD`"
            lines.append(f"  test command: {policy['test_command'] or advice}")
        lines += [f"  suite {suite['name']}: {suite['command']}" for suite in policy["suites"]]
        self.report(options, "\n".join(lines), repository_json(repository))

    def set(self, options: dict[str, Any]) -> None:
        repository = repository_named(options["name"])
        store_policy(repository, given := _given_settings(options), OPERATOR)
        policy = policy_json(repository.policy)
        shown = {name: value for name, value in policy.items() if name in given} or policy
        self.report(options, yaml.safe_dump(shown, sort_keys=False, allow_unicode=True, width=120).strip(), policy)

    def list(self, options: dict[str, Any]) -> None:
        rows = [repository_json(repository) for repository in Repository.objects.order_by("name")]
        trials = [row["trial"] or {"status": "no trial yet", "summary": ""} for row in rows]
        lines = [
            f"{row['name']}\t{row['path']}\t{trial['status']}\t{trial['summary']}"
            for row, trial in zip(rows, trials, strict=True)
        ]
        self.report(options, "\n".join(lines) or "No repository is registered.", rows)

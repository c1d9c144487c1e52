"""The entry to the server commands, which are Django management commands."""

import gc
import os
import sys
from importlib import import_module

import django
from django.core.management import execute_from_command_line, get_commands, load_command_class

from patchdiff import home
from patchdiff.loading import loading


def main(arguments: list[str]) -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "patchdiff.settings")
    # Children start in another folder, where a relative path would mean something else.
    os.environ["PATCHDIFF_HOME"] = str(home.home())
    try:
        home.secret_key()
    except OSError as error:
        sys.exit(
            f"The state folder {home.home()} cannot be used: {error.strerror}.\n"
            "Set PATCHDIFF_HOME to a folder that you may write to."
        )
    if arguments[1:3] == ["repo", "add"]:
        # Loading the apps takes a second, in which the other cores can parse.
        import_module("index.store.head_start").expect(arguments[3:])
    # Django has to read these two before it is set up.
    if not any(argument.startswith(("--settings", "--pythonpath")) for argument in arguments):
        with loading():
            django.setup()
            for name in get_commands().keys() & arguments[1:2]:
                load_command_class(get_commands()[name], name)
    execute_from_command_line(arguments)
    # Spares Python a last search for cycles through all that the command made.
    gc.freeze()


if __name__ == "__main__":
    main(["patchdiff", *sys.argv[1:]])

"""The entry to the server commands, which are Django management commands."""

import gc
import os
import sys
from importlib import import_module

from django.core.management import execute_from_command_line

from patchdiff import home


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
    execute_from_command_line(arguments)
    # Spares Python a last search for cycles through all that was loaded.
    gc.freeze()


if __name__ == "__main__":
    main(["patchdiff", *sys.argv[1:]])

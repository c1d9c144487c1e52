"""The entry to the server commands, which are Django management commands."""

import os
import sys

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
    execute_from_command_line(arguments)


if __name__ == "__main__":
    main(["patchdiff", *sys.argv[1:]])

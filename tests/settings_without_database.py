"""For writing and checking migrations, which would otherwise ask a database for its history."""

from patchdiff.settings import *  # noqa: F403

DATABASES = {}

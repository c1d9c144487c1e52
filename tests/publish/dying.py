"""Publish a change in a process that is killed on entering one function."""

import os
import signal
import sys
from importlib import import_module

import django

django.setup()

from patchdiff.accounts.access import Actor  # noqa: E402
from patchdiff.accounts.models import Account  # noqa: E402
from review.changes.models import Change  # noqa: E402
from review.publish.actions import publish  # noqa: E402

number, mode, place = sys.argv[1:]
module, function = place.split(".")
setattr(import_module(f"review.publish.{module}"), function, lambda *_: os.kill(os.getpid(), signal.SIGKILL))
lead = Account.objects.get(name="lead")
publish(Actor(lead, tuple(lead.grants.all())), Change.objects.get(pk=number), mode)

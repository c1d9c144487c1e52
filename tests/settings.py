"""The product's own settings, on a state folder that lasts for one run of the tests."""

import os
import tempfile

for name in [name for name in os.environ if name.startswith("PATCHDIFF_") or name == "DATABASE_URL"]:
    del os.environ[name]
os.environ["PATCHDIFF_HOME"] = tempfile.mkdtemp(prefix="patchdiff-test-")
MODEL_KEY = os.environ["PATCHDIFF_MODEL_KEY_TESTS"] = "k3y-in-the-workers-environment"
# Playwright keeps an event loop running in the tests' thread, which Django would take for asynchronous code.
os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "1"

from patchdiff.settings import *  # noqa: E402, F403

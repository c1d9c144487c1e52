"""Django and Celery settings. Everything that differs between installations comes from the environment."""

import os
from pathlib import Path
from typing import Any

import dj_database_url
from psycopg.conninfo import make_conninfo

from patchdiff import home, limits
from patchdiff.hosting import environment, logs

PACKAGE = Path(__file__).parent
# A wheel carries templates/ and static/ inside the package; a checkout has them beside it.
ASSETS = PACKAGE if (PACKAGE / "templates").is_dir() else PACKAGE.parent

DEBUG = False
SECRET_KEY = home.secret_key()
# Where people reach the server, when a proxy stands before it.
PATCHDIFF_PUBLIC_URL, _public_host = environment.public_address()
ALLOWED_HOSTS = [
    "localhost",
    "127.0.0.1",
    "[::1]",
    *_public_host.split(),
    *os.environ.get("PATCHDIFF_ALLOWED_HOSTS", "").replace(",", " ").split(),
]
ROOT_URLCONF = "patchdiff.urls"
APPEND_SLASH = False
USE_I18N = False
TIME_ZONE = "UTC"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
DATA_UPLOAD_MAX_MEMORY_SIZE = limits.MAX_REQUEST_BYTES

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django_htmx",
    "rest_framework",
    "drf_spectacular",
    "patchdiff.accounts",
    "patchdiff.hosting",
    "patchdiff.ledger",
    "patchdiff.server",
    "patchdiff.trail",
    "patchdiff.web",
    "index",
    "review",
    "index.answers",
    "review.ambiguities",
    "review.changes",
    "review.context",
    "review.conversation",
    "review.decisions",
    "review.github",
    "review.loop",
    "review.memory",
    "review.notices",
    "review.plans",
    "review.proof",
    "review.publish",
    "review.remotes",
    "review.rounds",
    "review.verify",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "patchdiff.hosting.requests.Measured",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "patchdiff.web.middleware.BrowserGuards",
]

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS / "templates"],
        "OPTIONS": {
            "context_processors": ["django.template.context_processors.request"],
            "builtins": ["django.templatetags.static", "patchdiff.web.filters", "review.pages.filters"],
        },
    }
]

STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS / "static"]
WHITENOISE_USE_FINDERS = True

AUTH_USER_MODEL = "accounts.Account"
# Browsers share cookies between ports, and the project under review may be a Django site on this host.
SESSION_COOKIE_NAME = "patchdiff_session"
CSRF_COOKIE_NAME = "patchdiff_csrf"
CSRF_FAILURE_VIEW = "patchdiff.web.failures.csrf_failure"
CSRF_TRUSTED_ORIGINS = PATCHDIFF_PUBLIC_URL.split()
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = PATCHDIFF_PUBLIC_URL.startswith("https:")
SECURE_HSTS_SECONDS = 30 * 86_400 if SESSION_COOKIE_SECURE else 0
# A minute's calls for each token, and failed sign-ins for each address. None is the default, which spares loopback.
PATCHDIFF_API_RATE = environment.whole_number("PATCHDIFF_API_RATE", None)
PATCHDIFF_SIGN_IN_RATE = environment.whole_number("PATCHDIFF_SIGN_IN_RATE", None)

DATABASE_URL = os.environ.get("DATABASE_URL", "")
_database: dict[str, Any] = (
    dict(dj_database_url.parse(DATABASE_URL))
    if DATABASE_URL
    else {"NAME": "patchdiff", "USER": "patchdiff", "HOST": str(home.socket_folder()), "PORT": 5432}
)
_database["ENGINE"] = "django.db.backends.postgresql"
_options = _database.setdefault("OPTIONS", {})
_options.setdefault("connect_timeout", 5)
DATABASE_CONNINFO = make_conninfo(
    "",
    **{
        "dbname": _database["NAME"],
        **{key.lower(): _database[key] for key in ("USER", "PASSWORD", "HOST", "PORT") if _database.get(key)},
        **_options,
    },
)
if os.environ.get("PATCHDIFF_PROCESS") == "web":
    # Hundreds of requests may be waiting at once, each in a thread, and they cannot all have a connection.
    _database["ENGINE"] = "patchdiff.pooled"
    _options["pool"] = {"min_size": 2, "max_size": 24}
else:
    # Between a worker's tasks. A new connection has to read the catalogue again, which takes longer than most tasks.
    _database["CONN_MAX_AGE"] = 600
_database["CONN_HEALTH_CHECKS"] = True
DATABASES = {"default": _database}

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["patchdiff.accounts.authentication.BearerAuthentication"],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_PARSER_CLASSES": ["patchdiff.web.json.Parser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "patchdiff.web.json.AlwaysJSON",
    "DEFAULT_SCHEMA_CLASS": "patchdiff.web.schema.Schema",
    "EXCEPTION_HANDLER": "patchdiff.web.failures.rest_failure",
    "UNICODE_JSON": False,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "PatchDIFF",
    "VERSION": "1",
    "OAS_VERSION": "3.1.0",
    "SERVE_INCLUDE_SCHEMA": False,
    "POSTPROCESSING_HOOKS": [],
}

CELERY_BROKER_URL = os.environ.get("PATCHDIFF_BROKER_URL") or "pgmq://ledger"
if CELERY_BROKER_URL == "pgmq://ledger":
    CELERY_BROKER_TRANSPORT = "patchdiff.broker:Transport"
    CELERY_BROKER_TRANSPORT_OPTIONS = {
        "conn_string": DATABASE_CONNINFO,
        "init_extension": False,
        "wait_time_seconds": 0,
        "polling_interval": 0.05,
        "pool_size": 4,
        "pool_timeout": 5,
    }
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_BROKER_POOL_LIMIT = 2
# Unset, Celery closes the database connection around each task.
CELERY_DB_REUSE_MAX = 1000
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
# How many runs a worker has in the sandbox at once.
PATCHDIFF_RUNS = environment.whole_number("PATCHDIFF_WORKERS", min(max(os.cpu_count() or 2, 2), 4), least=1)
# How many of the dashboard's tasks run at once. Each holds a process while it waits for its model.
PATCHDIFF_TASKS = environment.whole_number("PATCHDIFF_TASKS", 2, least=1)
# The spare processes keep checks and indexing moving while every slot for runs is taken.
CELERY_WORKER_CONCURRENCY = PATCHDIFF_RUNS + PATCHDIFF_TASKS + 2
CELERY_IMPORTS = [
    "patchdiff.ledger.tasks",
    "review.audit.tasks",
    "review.collection.tasks",
    "review.context.tasks",
    "review.publish.tasks",
    "review.github.tasks",
    "review.loop.tasks",
    "review.notices.tasks",
    "review.verify.tasks",
]

# Functions that each worker calls every few seconds.
PATCHDIFF_SWEEPS = [
    # Before the heartbeat, so that a healthy server has settled any publication that was cut short.
    "review.publish.turns.resume",
    "patchdiff.server.health.beat",
    "patchdiff.trail.checkpoints.keep_signing",
    "index.watch.keep_watching",
    "review.remotes.following.keep_following",
    "review.github.sync.ring_due",
    "review.loop.rounds.ring_due",
    "review.notices.sending.ring_due",
    "review.verify.jobs.resend_lost",
    "review.collection.actions.ring_due",
]
PATCHDIFF_SWEEP_SECONDS = 2
PATCHDIFF_FETCH_SECONDS = environment.whole_number("PATCHDIFF_FETCH_SECONDS", 30, least=1)
# Each is given the tree and the outcome of a transaction or preview, and may raise a Refusal.
PATCHDIFF_VETOES = [
    "review.fixes.vetoes.refuse_by_policy",
    "review.memory.claims.veto_claimed",
    "review.context.vetoes.refuse_unread",
]
# A change is compacted after so many checkpoints; with 0, never.
PATCHDIFF_COMPACT_AFTER = environment.whole_number("PATCHDIFF_COMPACT_AFTER", 10)
# How often a worker collects what nothing needs; with 0, never.
PATCHDIFF_COLLECT_HOURS = environment.whole_number("PATCHDIFF_COLLECT_HOURS", 24)
# GitHub and mail have no default address: neither is called until the operator names it.
PATCHDIFF_GITHUB_API = os.environ.get("PATCHDIFF_GITHUB_API", "").strip().rstrip("/")
PATCHDIFF_GITHUB_TOKEN = os.environ.get("PATCHDIFF_GITHUB_TOKEN", "").strip()
PATCHDIFF_GITHUB_POLL_SECONDS = environment.whole_number("PATCHDIFF_GITHUB_POLL_SECONDS", 30, least=1)
PATCHDIFF_SMTP_URL = os.environ.get("PATCHDIFF_SMTP_URL", "").strip()
PATCHDIFF_MAIL_FROM = os.environ.get("PATCHDIFF_MAIL_FROM", "").strip()
# What `patchdiff doctor` looks at.
PATCHDIFF_DIAGNOSES = {
    "git": "patchdiff.server.diagnoses.git_program",
    "state folder": "patchdiff.server.diagnoses.state_folder",
    "PostgreSQL": "patchdiff.server.diagnoses.postgresql",
    "sandbox": "review.verify.sandbox.confined.diagnosis",
    "server": "patchdiff.server.diagnoses.server",
}

PATCHDIFF_METRICS_TOKEN = os.environ.get("PATCHDIFF_METRICS_TOKEN", "").strip()
_log_format = environment.one_of("PATCHDIFF_LOG_FORMAT", "plain", "json")
# A collector wants each request and job; someone at a terminal does not.
_log_levels = ("info", "warning") if _log_format == "json" else ("warning", "info")
LOGGING = logs.configuration(_log_format, environment.one_of("PATCHDIFF_LOG_LEVEL", *_log_levels))

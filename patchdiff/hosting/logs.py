"""The logging configuration: plain lines for a terminal, or one JSON object a line for a collector."""

import json
import logging
from datetime import UTC, datetime
from typing import Any


class JSONLines(logging.Formatter):
    """`extra={"fields": {...}}` adds keys to a line."""

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "process": record.process,
            "message": record.getMessage(),
            **getattr(record, "fields", {}),
        }
        if record.name == "celery.app.trace" and (job := getattr(record, "data", None)):
            line |= {"task": job.get("name"), "arguments": job.get("args"), "seconds": job.get("runtime")}
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return json.dumps(line, default=str)


def _is_news(record: logging.LogRecord) -> bool:
    """/healthz answers 503 during every start, and an unavailable database is logged with its cause."""
    return getattr(record, "status_code", 0) != 503


class Repeats(logging.Filter):
    """While the database is down every request fails alike, and one line in a while says as much."""

    seconds = 10

    def __init__(self) -> None:
        super().__init__()
        self.last, self.at = "", 0.0

    def filter(self, record: logging.LogRecord) -> bool:
        if record.getMessage() == self.last and record.created < self.at + self.seconds:
            return False
        self.last, self.at = record.getMessage(), record.created
        return True


def configuration(form: str, level: str) -> dict[str, Any]:
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {
            "plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"},
            "json": {"()": JSONLines},
        },
        "filters": {"repeats": {"()": Repeats}},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": form, "filters": [_is_news]}},
        "root": {"handlers": ["stderr"], "level": "WARNING"},
        "loggers": {
            "django": {"level": "ERROR"},
            "django.security.DisallowedHost": {"level": "CRITICAL"},
            "patchdiff.web.failures": {"filters": ["repeats"]},
            # It has a line for each dead connection and each attempt; the request that failed logs the outage.
            "psycopg.pool": {"level": "ERROR"},
            # Named, so that it loses the handler which it gave itself.
            "uvicorn": {"level": "WARNING", "propagate": True},
            **{name: {"level": level.upper()} for name in ("patchdiff", "index", "review", "celery.app.trace")},
        },
    }

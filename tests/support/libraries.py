"""Loads what the commands' forks share."""

from importlib import import_module

from patchdiff.loading import loading

LIBRARIES = """
celery.app.task cryptography.hazmat.primitives.serialization detect_secrets.filters django.contrib.auth.checks
django.core.management django.db.migrations.executor django.template.defaulttags django.urls httpcore httpx markdown_it
msgspec pathspec psutil psycopg rapidfuzz.distance tree_sitter_language_pack yaml
"""

with loading():
    for name in LIBRARIES.split():
        import_module(name)

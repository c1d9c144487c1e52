"""Template filters for every page."""

from datetime import datetime

from django import template
from django.utils import timezone

register = template.Library()


@register.filter
def words(code: str) -> str:
    return code.replace("_", " ")


@register.filter
def ago(moment: datetime) -> str:
    seconds = int((timezone.now() - moment).total_seconds())
    for unit, length in (("d", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= length:
            return f"{seconds // length} {unit} ago"
    return "just now"

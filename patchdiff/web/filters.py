"""Template filters for every page."""

from datetime import datetime

from django import template
from django.utils import timezone
from django.utils.safestring import SafeString, mark_safe

from patchdiff.credentials import redacted
from patchdiff.syntax.markup import MAX_SHOWN_CHARACTERS, text_html
from patchdiff.wording import counted, words

register = template.Library()
register.filter(counted)
register.filter(words)


@register.filter
def visible(text: str) -> SafeString:
    """A path or a line of code, with its invisible characters spelled out."""
    return mark_safe(text_html(redacted(text)[:MAX_SHOWN_CHARACTERS]))


@register.filter
def thousands(number: int) -> str:
    return f"{number:,}"


@register.filter
def percent(share: float | None) -> str:
    """Only the whole is 100%."""
    return "\N{EN DASH}" if share is None else f"{share:.0%}" if share in (0, 1) else f"{min(share, 0.999):.1%}"


@register.filter
def ago(moment: datetime) -> str:
    seconds = int((timezone.now() - moment).total_seconds())
    for unit, length in (("d", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= length:
            return f"{seconds // length} {unit} ago"
    return "just now"

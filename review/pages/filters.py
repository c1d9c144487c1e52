"""Template filters for text that comes from people, agents and repositories."""

import re

from django import template
from django.utils.safestring import SafeString, mark_safe

from patchdiff.credentials import redacted
from patchdiff.syntax.markup import text_html
from review.conversation.markdown import markdown_html, suggestions_in
from review.conversation.models import Thread
from review.diff.survey import Size, Survey
from review.pages.shown import Shown, file_key
from review.verify.models import Finding

register = template.Library()
register.filter(redacted)
register.filter(file_key)


@register.filter
def markdown(text: str, thread: Thread | None = None) -> SafeString:
    return mark_safe(markdown_html(text, thread.path, thread.quote) if thread else markdown_html(text))


@register.filter
def unquoted(evidence: str) -> str:
    """Lines of a diff need no backticks where all is code."""
    return re.sub(r"(?m)^([-+] )`(.*)`$", r"\1\2", evidence)


@register.filter
def with_code(text: str) -> SafeString:
    """One of the server's own sentences, in which backticks enclose code. Nothing else in it is markup."""
    pieces = map(text_html, re.split(r"`([^`\n]+)(?:`|(?<=…)$)", redacted(str(text))))
    return mark_safe("".join(f"<code>{piece}</code>" if number % 2 else piece for number, piece in enumerate(pieces)))


@register.filter
def link_in(finding: Finding, shown: Shown) -> str:
    return shown.link_to_finding(finding)


@register.filter
def has_suggestion(text: str) -> bool:
    return bool(suggestions_in(text))


@register.filter
def plus_minus(size: Size | Survey) -> SafeString:
    if not (size.added or size.removed):
        return mark_safe("")
    return mark_safe(
        f'<span class="plus">+{size.added:,}</span> <span class="minus">\N{MINUS SIGN}{size.removed:,}</span>'
    )

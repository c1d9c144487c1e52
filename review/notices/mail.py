"""Sending a notice by SMTP, as plain text."""

import contextlib
import smtplib
import ssl
from email.message import EmailMessage
from email.utils import format_datetime
from urllib.parse import unquote, urlsplit

from django.conf import settings

from patchdiff.accounts.access import Actor
from patchdiff.client.connection import LOOPBACK
from review.changes.models import State
from review.decisions.actions import wrote
from review.notices.models import Delivery, Mailbox, Outcome
from review.notices.outbox import HEADLINES, readers
from review.outside import TIMEOUT_SECONDS, link_to, one_line

SCHEMES = ("smtp", "smtp+starttls", "smtps")
STATES = {"review": State.IN_REVIEW, "approved": State.APPROVED}


def send(delivery: Delivery, mailbox: Mailbox) -> tuple[Outcome, str]:
    if why := _why_not(delivery, mailbox):
        return Outcome.DROPPED, why
    try:
        with contextlib.closing(_connect()) as smtp:
            smtp.send_message(_message(delivery, mailbox), to_addrs=[mailbox.address])
            # The mail is accepted, whatever becomes of the farewell.
            with contextlib.suppress(OSError):
                smtp.quit()
    except smtplib.SMTPRecipientsRefused as refused:
        [(code, _)] = refused.recipients.values()
        return Outcome.FAILED if code >= 500 else Outcome.WAITING, f"SMTP {code}: the address was refused"
    except smtplib.SMTPResponseException as refused:
        return Outcome.WAITING, f"SMTP {refused.smtp_code}"
    except (OSError, ValueError) as error:
        return Outcome.WAITING, str(error) or type(error).__name__
    return Outcome.DELIVERED, "Accepted by the mail server"


def _why_not(delivery: Delivery, mailbox: Mailbox) -> str:
    """Asked at each attempt: a role or a wish can change while a mail waits."""
    change = delivery.change
    if change is None or not readers(delivery.repository_id, delivery.notice["type"]).filter(pk=mailbox.pk).exists():
        return "They have turned this mail off, or lost their role"
    if change.state != STATES.get(delivery.reason, change.state):
        return "The change had moved on"
    if delivery.reason == "review" and wrote(Actor(mailbox.account, ()), change):
        return "They wrote the change"
    return ""


def _connect() -> smtplib.SMTP:
    try:
        url = urlsplit(settings.PATCHDIFF_SMTP_URL)
        host, port = url.hostname, url.port
    except ValueError:
        # Its message could quote a password.
        host = port = None
    if not (host and port and url.scheme in SCHEMES and "@" in settings.PATCHDIFF_MAIL_FROM):
        raise ValueError("Set PATCHDIFF_SMTP_URL, such as smtps://HOST:465, and PATCHDIFF_MAIL_FROM")
    if url.username and url.scheme == "smtp" and host not in LOOPBACK:
        raise ValueError("A password is sent only over smtps:// or smtp+starttls://")
    smtp = (
        smtplib.SMTP_SSL(host, port, timeout=TIMEOUT_SECONDS, context=ssl.create_default_context())
        if url.scheme == "smtps"
        else smtplib.SMTP(host, port, timeout=TIMEOUT_SECONDS)
    )
    with contextlib.ExitStack() as unless_ready:
        unless_ready.callback(smtp.close)
        if url.scheme == "smtp+starttls":
            smtp.starttls(context=ssl.create_default_context())
        if url.username:
            smtp.login(unquote(url.username), unquote(url.password or ""))
        unless_ready.pop_all()
    return smtp


def _message(delivery: Delivery, mailbox: Mailbox) -> EmailMessage:
    notice, change = delivery.notice, delivery.notice["change"]
    headline, title = HEADLINES[delivery.reason], one_line(change["title"], 150)
    domain = settings.PATCHDIFF_MAIL_FROM.rpartition("@")[2].strip("> ")
    message = EmailMessage()
    message["From"], message["To"] = settings.PATCHDIFF_MAIL_FROM, mailbox.address
    # "=?" would open an encoded word, which can hold a line break.
    message["Subject"] = f"[{notice['repository']}] {headline}: #{change['id']} {title}".replace("=?", "= ?")
    message["Date"] = format_datetime(delivery.created_at)
    message["Message-ID"] = f"<{delivery.key}@{domain}>"
    message["References"] = f"<change-{change['id']}.{notice['repository']}@{domain}>"
    message["Auto-Submitted"] = "auto-generated"
    details = {name: ", ".join(said) if isinstance(said, list) else said for name, said in notice["details"].items()}
    lines = [
        f"{headline}: change {change['id']} in {notice['repository']}",
        change["url"],
        "",
        f"Title, by {change['author']}: “{title}”",
        *(f"{name.capitalize()}: {one_line(said, 300)}" for name, said in details.items() if said),
        "",
        f"Choose what you get, or turn mail off: {link_to('/notices')}",
    ]
    message.set_content("\n".join(lines), cte="quoted-printable")
    return message

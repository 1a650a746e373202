"""What an email says. It is plain text, our links come first, and anybody else's words are set apart."""

from collections.abc import Iterator, Sequence
from email.message import EmailMessage
from email.utils import formatdate, parseaddr
from typing import Any

from blocks.viewmodel.annotations import WHY, Annotation
from engine.deliveries import Notify
from hitl.shared.safe_text import one_line, safe

_HEADINGS = {
    "request.asked": ("Decision needed", "A request is waiting for a decision."),
    "request.escalated": ("Escalated", "Nobody has decided a request, and it has gone to the leads."),
    "request.stuck": ("Stuck", "A caller is stuck, and asks what to do."),
    "request.timed_out": ("Timed out", "Nobody decided a request in time. It is now {status}."),
    "request.ended": ("{Status}", "A request has ended: {status}."),
    "task.escalated": ("Over budget", "A task has spent its budget."),
    "task.stuck": ("Stuck", "A task is stuck."),
    "task.no_progress": ("No progress", "A task is making no progress."),
    "task.timed_out": ("Over time", "A task has run past its time."),
    "task.ended": ("Task {status}", "A task has ended: {status}."),
}
_LINES = {
    "id": "Id",
    "policy": "Policy",
    "stage": "Stage",
    "caller": "Caller",
    "choice": "Choice",
    "response": "Policy says",
}
_SUBJECT_CHARACTERS = 150
_QUOTED_CHARACTERS = 3000


def build_email(
    notice: Notify,
    data: dict[str, Any],
    links: dict[str, str],
    sender: str,
    annotations: Sequence[Annotation] = (),
) -> EmailMessage:
    status = data["status"].replace("_", " ")
    heading, news = (
        text.format(status=status, Status=status.capitalize()) for text in _HEADINGS[notice.name]
    )
    domain = parseaddr(sender)[1].rpartition("@")[2]
    # A mail reader would decode =?...?= into text that nobody has masked, line breaks included.
    title = _cut(one_line(safe(data["title"])), _SUBJECT_CHARACTERS).replace("=?", "= ?")
    if "edits" in data:
        title += " (edited)"
    message = EmailMessage()
    message["From"] = sender
    message["To"] = notice.to
    message["Subject"] = f"[hitl] {heading}: {title}"
    message["Date"] = formatdate(notice.at, usegmt=True)
    message["Message-ID"] = f"<{notice.id}@{domain}>"
    message["References"] = f"<{data['id']}@{domain}>"
    message["Auto-Submitted"] = "auto-generated"
    message.set_content("\n\n".join([news, *_paragraphs(data, links, annotations)]), cte="quoted-printable")
    return message


def _paragraphs(
    data: dict[str, Any], links: dict[str, str], annotations: Sequence[Annotation]
) -> Iterator[str]:
    yield "\n".join(f"{label}: {url}" for label, url in links.items())
    lines = {label: data.get(name) for name, label in _LINES.items()}
    lines["By"] = data.get("by") or (data.get("decided_by") or {}).get("id")
    yield "\n".join(f"{label}: {one_line(safe(value))}" for label, value in lines.items() if value)
    quoted = [
        ("Title", data.get("title")),
        *annotations,
        (WHY, data.get("reason")),
        ("Comment", data.get("comment")),
    ]
    for label, value in quoted:
        if text := _cut(safe(value or ""), _QUOTED_CHARACTERS).strip():
            yield "\n".join([f"{label}:", *(f"> {line}" for line in text.splitlines())])
    yield "No link here decides anything, and replies are not read."


def _cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[:limit] + "…"

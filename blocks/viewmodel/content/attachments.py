"""What is said about a request's files."""

from blocks.viewmodel.text import Hyperlink, Icon, Text
from engine.attachments.model import Attachment
from engine.requests.model import Request
from hitl.shared.attachments import size_text
from hitl.shared.phrases import secrets_masked

ATTACHMENT = "Attachment"


def summary(attachment: Attachment) -> str:
    if not attachment.size:
        return f"{attachment.name} (empty)"
    facts = [attachment.file_type.label, size_text(attachment.size), f"SHA-256 {attachment.sha256[:12]}"]
    if attachment.masked:
        facts.append(secrets_masked(attachment.masked))
    return f"{attachment.name} ({', '.join(facts)})"


def whereabouts(request: Request, to: str, dashboard_url: str) -> Text:
    """For the card that went to `to`. It reads the same before and after an upload that succeeds."""
    if not request.delivery.has_files:
        return ()
    dashboard = Hyperlink("the dashboard", dashboard_url) if dashboard_url else "the dashboard"
    shares = [each for each in request.delivery.shares if each.card.to == to]
    if shares and shares[-1].error:
        return (Icon("📎"), "The attachments could not be put in Slack. Open them on ", dashboard, ".")
    if request.is_open:
        return (Icon("📎"), "The attachments follow in the thread, and are on ", dashboard, ".")
    return (Icon("📎"), "The attachments are on ", dashboard, ".")

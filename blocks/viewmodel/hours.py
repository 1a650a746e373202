"""What people are told about a request's working hours."""

from datetime import datetime
from zoneinfo import ZoneInfo

from blocks.viewmodel.text import Icon, Text, Time
from engine.requests.model import Request


def quiet_note(request: Request) -> Text:
    opening = request.delivery.quiet_until
    if opening is None or not request.is_open:
        return ()
    return (Icon("🌙"), "Outside working hours: nobody is pinged until ", Time(opening))


def hours_in_plain_text(request: Request) -> str | None:
    """The reader's time zone is not known here, so times are those of the first office."""
    hours, opening = request.timers.schedule.hours, request.delivery.quiet_until
    if not (hours and request.is_open):
        return None
    sentences = ["Timers count only working hours."]
    if opening is not None:
        sentences.append(f"Nobody is pinged in Slack until {local_time(opening, hours[0].zone)}.")
    if request.deadline:
        sentences.append(f"The deadline is {local_time(request.deadline, hours[0].zone)}.")
    return " ".join(sentences)


def local_time(at: float, zone: str) -> str:
    return datetime.fromtimestamp(at, ZoneInfo(zone)).strftime("%a %Y-%m-%d %H:%M %Z")

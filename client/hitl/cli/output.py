"""Results go to standard output, progress to standard error."""

import json
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from typing import Any, Self

import click

from hitl.decision import Decision
from hitl.questions import open_questions
from hitl.shared.colours import without_colours
from hitl.shared.constants import Status
from hitl.shared.durations import format_duration
from hitl.shared.masking import Masker, Secrecy
from hitl.shared.phrases import secrets_masked
from hitl.shared.safe_text import args_text, one_line, safe, shown_details, visible

# A rule answers well within this time, and its caller should see no waiting line.
CLEAR_LINE = "\r\x1b[K"
_QUIET_SECONDS = 1.0
_ADDRESSEES = {"caller": "the caller", "colleagues": "colleagues"}
_QUESTION_STATES = {
    "waiting": "The caller has yet to answer.",
    "overdue": "The caller has not answered, and may have stopped.",
    "declined": "The caller could not answer.",
    "answered": "The caller answered:",
}

json_option = click.option("--json", "as_json", is_flag=True, help="Print what HTTP gives.")


def tell(message: str) -> None:
    click.echo(f"hitl: {one_line(safe(message))}", err=True)


def print_outcome(decision: Decision, as_json: bool) -> None:
    if decision.error:
        tell(str(decision))
    if not as_json:
        click.echo(decision.status if decision.error else safe(str(decision)))
    elif not decision.id and not decision.error:
        click.echo(json.dumps({"status": decision.status, "source": None, "args": decision.args}))
    elif decision.error:
        # A script that reads `.status` must not see "approved" for an approval that it cannot use.
        error = {"code": decision.status, "message": decision.error}
        click.echo(
            json.dumps({"source": None, **decision.request, "status": decision.status, "error": error})
        )
    else:
        click.echo(json.dumps(decision.request))


def print_table(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = [heading, *([one_line(safe(str(cell))) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for row in table:
        click.echo("  ".join([*map(str.ljust, row[:-1], widths), row[-1]]).rstrip())


def time_left(decision: Decision) -> str:
    deadline = decision.request.get("deadline")
    if not deadline:
        return "-"
    return format_duration((datetime.fromisoformat(deadline) - datetime.now(UTC)).total_seconds())


def describe(decision: Decision, revealed: bool = False) -> str:
    """Everything that a decision would cover. With `revealed`, only what the server masked stays masked."""
    request, masker = decision.request, Masker(Secrecy.PASSWORD if revealed else None)

    def shown(text: str) -> str:
        return visible(masker.text(without_colours(text)))

    facts = {
        "Id": decision.id,
        "Status": str(decision),
        "Why": request.get("reason"),
        "Asked by": " for ".join(filter(None, (request.get("caller"), request.get("requested_by")))),
        "Tool": request.get("tool"),
        "Kind": request.get("kind"),
        "Editable": ", ".join(request.get("editable", ())),
        "Edited by": ", ".join(request.get("edited_by", ())),
        "Policy": request.get("policy"),
        "Time left": time_left(decision) if request.get("deadline") else None,
        "Revises": request.get("revises"),
        "Result": (request.get("result") or {}).get("text"),
    }
    rows = [(name, value) for name, value in facts.items() if value]
    rows += [(line["label"], line["text"]) for line in request.get("annotations", ())]
    rows += [("Trigger", reason) for reason in decision.triggers.values()]
    rows += [
        ("File", f"{each['name']} ({each['size']:,} bytes, SHA-256 {each['sha256'][:12]})")
        for each in request.get("attachments", ())
    ]
    rows += [("Link", f"{link['label']} {link['url']}") for link in request.get("links", ())]
    rows += [("Stage", line) for line in stage_lines(decision)]
    rows += [
        ("Vote", ": ".join(filter(None, (vote["by"], vote["note"]))))
        for vote in request.get("vote_records", ())
        if decision.is_open or len(request["vote_records"]) > 1
    ]
    rows += [("Feedback", f"{entry['by']}: {entry['text']}") for entry in decision.feedback]
    parts = [
        one_line(shown(request.get("title", ""))),
        "\n".join(_summary_lines(request.get("details_summary", ()))),
        "\n".join(f"  {name + ':':<11}{one_line(shown(value))}" for name, value in rows),
        shown_details(request.get("details", ""), request.get("details_format"), masker),
        *(
            f"{heading}:\n{args_text(masker.value(values))}"
            for heading, values in (("Arguments", decision.args), ("Facts", request.get("facts")))
            if values
        ),
        "\n".join(question_lines(request.get("questions", ()))),
        "\n".join(_option_lines(request.get("options", ()))) if decision.is_open else "",
    ]
    # The server masks for a person's token. The caller's own token gets everything, which is masked here.
    if count := request.get("masked") or masker.count:
        parts.append(f"{secrets_masked(count)}.")
    return "\n\n".join(part for part in parts if part)


def stage_lines(decision: Decision) -> Iterator[str]:
    for stage in decision.request.get("stages", ()):
        needs = (
            f"{need['count']} from {' or '.join(need['from']) or 'any approver'}" for need in stage["needs"]
        )
        votes = f"; approved by {', '.join(stage['votes'])}" if stage["votes"] else ""
        yield f"{stage['name']} ({stage['status'].replace('_', ' ')}): {' and '.join(needs)}{votes}"


def question_lines(questions: Iterable[dict[str, Any]]) -> Iterator[str]:
    """Every line of a question or an answer is marked, so that it cannot pass for anything else."""
    for each in questions:
        yield f"Question {each['number']}, from {each['by']} to {_ADDRESSEES[each['to']]}:"
        yield from _marked(each["text"])
        if each["status"]:
            yield _QUESTION_STATES[each["status"]]
        yield from _marked(each["answer"] or "")


def _marked(text: str) -> list[str]:
    return [f"  │ {line}" for line in safe(text).splitlines()]


def _summary_lines(summary: Iterable[dict[str, str]]) -> Iterator[str]:
    """The first part of a summary is one line of counts. The others are lists."""
    for number, part in enumerate(summary):
        text = "".join(f"\n    {line}" for line in part["text"].split("\n")) if number else f" {part['text']}"
        yield visible(f"  {part['label']}:{text}")


def _option_lines(options: list[dict[str, Any]]) -> Iterator[str]:
    # Where an id is a number, a place in the list could be mistaken for it.
    numbered = not any(option["id"].isdecimal() for option in options)
    for number, option in enumerate(options, 1):
        lines = [f"{f'{number}.' if numbered else '-'} {option['label']} ({option['id']})"]
        if option.get("recommended"):
            lines[0] += ", recommended"
        notes = [option.get("description"), *(f"+ {pro}" for pro in option.get("pros", ()))]
        notes += [f"- {con}" for con in option.get("cons", ())]
        for field in option.get("form", ()):
            kind = " | ".join(map(str, field.get("choices", ()))) or field["type"]
            optional = "" if field["required"] else " (optional)"
            notes.append(f"--value {field['name']}=<{kind}>  {field['label']}{optional}")
        lines += [f"     {note}" for note in notes if note]
        yield from (f"  {one_line(safe(line))}" for line in lines)


class WaitingLine:
    """A line that ticks on a terminal; in a log, one line for each change of status."""

    def __init__(self) -> None:
        self.latest: Decision | None = None
        self._last_question = 0
        self._done = threading.Event()
        self._ticker = threading.Thread(target=self._tick, daemon=True) if sys.stderr.isatty() else None

    def __call__(self, decision: Decision) -> None:
        changed = self.latest is None or self.latest.status != decision.status
        self.latest = decision
        if changed and decision.is_open and not self._ticker:
            tell(self._words(decision))
        for question in open_questions(decision):
            if question.number > self._last_question:
                self._last_question = question.number
                click.echo(CLEAR_LINE if self._ticker else "", err=True, nl=False)
                tell(f"question {question.number} about {decision.id}, from {question.by}: {question.text}")

    def __enter__(self) -> Self:
        if self._ticker:
            self._ticker.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        if self._ticker:
            self._ticker.join()

    def _tick(self) -> None:
        started = time.monotonic()
        frame = 0
        while not self._done.wait(0.12):
            is_open = self.latest is not None and self.latest.is_open
            if not (frame or is_open or time.monotonic() - started > _QUIET_SECONDS):
                continue
            frame += 1
            words = "asking" if self.latest is None else self._words(self.latest)
            line = f"{'⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏'[frame % 10]} {words} ({format_duration(time.monotonic() - started)})"
            click.echo(CLEAR_LINE + line, err=True, nl=False)
        if frame:
            click.echo(CLEAR_LINE, err=True, nl=False)

    @staticmethod
    def _words(decision: Decision) -> str:
        paused = ", paused" if decision.status == Status.PAUSED else ""
        return f"waiting for a decision on {safe(decision.id)}{paused}"

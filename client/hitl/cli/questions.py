"""`hitl question` and `hitl answer`, and the options with which a waiting command takes questions."""

import json
import os
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import click

from hitl.cli.exit_codes import STILL_OPEN
from hitl.cli.output import json_option, question_lines, tell
from hitl.client import Client
from hitl.decision import Decision
from hitl.questions import OnQuestion, Question
from hitl.shared.constants import MAX_ANSWER

_COMMAND_SECONDS = 300
_POLL_SECONDS = 0.5


def _answer_with(command: str, question: Question) -> str | None:
    """The person's words go to standard input, and never into the command line."""
    import subprocess

    about = {
        "HITL_REQUEST_ID": question.request.id,
        "HITL_QUESTION_NUMBER": str(question.number),
        "HITL_QUESTION_BY": question.by,
    }
    try:
        done = subprocess.run(
            command,
            shell=True,
            input=f"{question.text}\n".encode(),
            stdout=subprocess.PIPE,
            env=os.environ | about,
            timeout=_COMMAND_SECONDS,
            check=True,
        )
    except subprocess.CalledProcessError as error:
        tell(f"--on-question exited with {error.returncode}, so question {question.number} has no answer")
    except subprocess.TimeoutExpired:
        tell(f"--on-question took over {_COMMAND_SECONDS}s, so question {question.number} has no answer")
    else:
        return done.stdout.decode(errors="replace")
    return None


def _as_handler(_context: click.Context, _option: click.Parameter, command: str | None) -> OnQuestion | None:
    return partial(_answer_with, command) if command else None


on_question_option: Callable[[Callable[..., None]], Callable[..., None]] = click.option(
    "--on-question",
    metavar="COMMAND",
    callback=_as_handler,
    help="A shell command that reads a person's question and prints the answer.",
)


@click.command()
@click.argument("id")
@click.argument("text")
@click.option("--wait", is_flag=True, help="Print the caller's answer. Exits 14 if none comes.")
@json_option
def question(id: str, text: str, wait: bool, as_json: bool) -> None:
    """Ask about a request, and leave it open. Needs a person's token."""
    client = Client()
    request = client.question(id, text)
    # The server masks a person's view, so the question cannot always be found by its text.
    questions = request.request["questions"]
    asked = next((each for each in reversed(questions) if each["text"] == text.strip()), questions[-1])
    while wait and asked["status"] == "waiting" and request.is_open:
        time.sleep(_POLL_SECONDS)
        request = client.get(id)
        if not (found := _numbered(request, asked["number"])):
            break
        (asked,) = found
    _print(request, asked["number"], as_json)
    if asked["to"] != "caller":
        tell("its caller does not take questions, so this went to the other approvers")
    if wait and not asked["answer"]:
        sys.exit(STILL_OPEN)


@click.command()
@click.argument("id")
@click.argument("number", type=int)
@click.argument("text")
@json_option
def answer(id: str, number: int, text: str, as_json: bool) -> None:
    """Answer a person's question about your request. With - as TEXT, it is read from standard input."""
    if text == "-":
        text = sys.stdin.buffer.read(4 * MAX_ANSWER + 4).decode(errors="replace")
    _print(Client().answer(id, number, text), number, as_json)


def _numbered(request: Decision, number: int) -> list[dict[str, Any]]:
    """Empty if the question has been withdrawn."""
    return [each for each in request.request["questions"] if each["number"] == number]


def _print(request: Decision, number: int, as_json: bool) -> None:
    questions = _numbered(request, number)
    click.echo(json.dumps(request.request) if as_json else "\n".join(question_lines(questions)))


COMMANDS = (question, answer)

"""Runs `hitl ask` for the action, and turns its answer into the step's outputs."""

import hashlib
import json
import os
import secrets
import signal
import subprocess
import sys
from pathlib import Path

# The answer was something other than yes, or nobody answered. Any other failure fails the step regardless.
ANSWERED_NO = {10, 11, 12, 15}
BAD_INPUT = 2
MAX_DETAILS_BYTES = 3 * 1024 * 1024


def read_details() -> bytes:
    """The `details` input, which comes as JSON on standard input, or the content of `details-file`."""
    text, path = json.load(sys.stdin.buffer) or "", os.environ["ASK_DETAILS_FILE"]
    if not path:
        return str(text).encode()
    if text:
        raise ValueError("give details or details-file, not both")
    try:
        with Path(path).open("rb") as file:
            details = file.read(MAX_DETAILS_BYTES + 1)
        if len(details) > MAX_DETAILS_BYTES:
            raise ValueError(f"details-file: {path} is over the limit of 3 MiB")
        details.decode()
    except OSError as error:
        raise ValueError(f"details-file: cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise ValueError(f"details-file: {path} is not UTF-8 text") from None
    return details


def rerun_by() -> str:
    """Who has re-run the job, if that is somebody other than the run's author."""
    login = os.environ.get("GITHUB_TRIGGERING_ACTOR", "")
    return "" if login == os.environ["GITHUB_ACTOR"] else login


def requester() -> str:
    """An empty input, as from a variable that is not set, names the author rather than nobody."""
    given, author = os.environ["ASK_REQUESTED_BY"].strip(), os.environ["GITHUB_ACTOR"]
    if given.lower() == "nobody":
        return ""
    # A request has one requester, and whoever is not named could approve it.
    if (other := rerun_by()) and given.lower() != other.lower():
        raise ValueError(
            f"{other} re-ran a job that {author} started, and could then approve it. Have {author} re-run "
            "it, or start a new run. To allow such re-runs, set requested-by to github.triggering_actor"
        )
    if given in ("", author, other):
        # In capitals, a login such as U2FAN would be taken for a Slack member id.
        return (given or author).lower()
    return given


def command(details: bytes) -> list[str]:
    env = os.environ
    run = [env[f"GITHUB_{name}"] for name in ("REPOSITORY", "RUN_ID", "RUN_ATTEMPT", "JOB", "ACTION")]
    # Without the attempt, a re-run would inherit the old verdict.
    step = hashlib.sha256(
        json.dumps([run, env["ASK_LABEL"], env["ASK_TITLE"], env["ASK_TOOL"]]).encode() + details
    ).hexdigest()
    args = {name.lower(): env[f"GITHUB_{name}"] for name in ("REPOSITORY", "REF", "SHA", "ACTOR")}
    if other := rerun_by():
        args["rerun_by"] = other
    options = {
        "key": f"github:{run[1]}:{run[2]}:{step[:32]}",
        "details-format": env["ASK_DETAILS_FORMAT"],
        "tool": env["ASK_TOOL"],
        "policy": env["ASK_POLICY"],
        "timeout": env["ASK_TIMEOUT"],
        "requested-by": requester(),
        "link": f"View run={env['GITHUB_SERVER_URL']}/{run[0]}/actions/runs/{run[1]}/attempts/{run[2]}",
        "args": json.dumps(args),
    }
    given = [f"--{name}={value}" for name, value in options.items() if value]
    given += [f"--attach={path}" for line in env["ASK_ATTACH"].splitlines() if (path := line.strip())]
    return [
        sys.executable,
        "-P",  # Or else a hitl.py in the checkout would run in place of the client.
        "-m",
        "hitl",
        "ask",
        "--json",
        "--withdraw",
        "--details-file=-",
        *given,
        "--",
        env["ASK_TITLE"],
    ]


def ask() -> tuple[int, bytes]:
    """The exit code of `hitl ask`, and what it printed."""
    try:
        details = read_details()
        arguments = command(details)
    except ValueError as error:
        print(f"hitl: {error}", file=sys.stderr)
        return BAD_INPUT, b""
    asking = subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: asking.terminate())
    printed, _ = asking.communicate(details)
    return asking.returncode, printed


def main() -> int:
    code, printed = ask()
    request = json.loads(printed or "{}")
    outputs = {
        "approved": "true" if code == 0 else "false",
        "status": request.get("status", "error"),
        "by": (request.get("decided_by") or {}).get("id", ""),
        "source": request.get("source") or "",
        "comment": request.get("comment") or "",
        "id": request.get("id", ""),
    }
    # People's words must not be able to end their own value and set another output.
    end = secrets.token_hex(16)
    with Path(os.environ["GITHUB_OUTPUT"]).open("a", encoding="utf-8") as file:
        file.writelines(f"{name}<<{end}\n{value}\n{end}\n" for name, value in outputs.items())
    print(f"hitl: {outputs['status']}")
    return 0 if os.environ["ASK_FAIL"] == "false" and code in ANSWERED_NO else code


if __name__ == "__main__":
    sys.exit(main())

"""The settings that install the hook in Claude Code."""

import json
import shlex
import subprocess
import sys
from tempfile import TemporaryDirectory
from typing import Any

from hitl.adapters.claude_code_cards import ASKS_THE_USER, RUN_COMMANDS
from hitl.adapters.claude_code_protocol import MALFORMED, PRE_TOOL_USE
from hitl.adapters.core import Settings
from hitl.errors import Refused
from hitl.vocabulary import Code

_CHANGING_TOOLS = "|".join((*RUN_COMMANDS, "Edit", "MultiEdit", "Write", "NotebookEdit", ASKS_THE_USER))
_CHECK_SECONDS = 20


def hook_config(event: str, host_timeout: int, matcher: str | None, settings: Settings) -> dict[str, Any]:
    # Without -P, a hitl.py that the agent wrote into its project would run in place of the hook.
    words = [sys.executable, "-P", "-m", "hitl", "hook", "claude-code"]
    words += ["--event", event, "--host-timeout", str(host_timeout)]
    for option, value in (
        ("--policy", settings.get("policy")),
        ("--requested-by", settings.get("requested_by")),
    ):
        if value:
            words += [option, value]
    if settings.get("editable"):
        words.append("--editable")
    # Some shells would stay as the parent, and keep the host's SIGTERM from the hook.
    command = f"exec {shlex.join(words)}"
    _check_it_runs(command)
    hook = {"type": "command", "command": command, "timeout": host_timeout, "onFailure": "block"}
    # PermissionRequest fires only where Claude Code would prompt, so it can take every tool.
    matcher = matcher or (_CHANGING_TOOLS if event == PRE_TOOL_USE else "*")
    return {"hooks": {event: [{"matcher": matcher, "hooks": [hook]}]}}


def _check_it_runs(command: str) -> None:
    """Through a shell and from another directory, as Claude Code will. Empty input asks nobody."""
    with TemporaryDirectory() as elsewhere:
        try:
            ran = subprocess.run(
                command,
                shell=True,
                cwd=elsewhere,
                input="",
                capture_output=True,
                text=True,
                timeout=_CHECK_SECONDS,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise Refused(Code.INVALID, f"the hook's command does not run: {error}") from None
    try:
        denied = ran.returncode == 0 and MALFORMED in json.dumps(json.loads(ran.stdout))
    except ValueError:
        denied = False
    if not denied:
        said = (ran.stderr or ran.stdout).strip()[-300:]
        raise Refused(Code.INVALID, f"the hook's command does not run: {command} gave {said!r}")

"""The settings that install the hook in Claude Code."""

import json
import shlex
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hitl._http.base_client import read_token_file
from hitl.adapters.claude_code.command_line import HookOptions, write_arguments
from hitl.adapters.claude_code.protocol import MALFORMED, PRE_TOOL_USE
from hitl.adapters.core import Settings
from hitl.errors import Refused
from hitl.shared.constants import PERSON_TOKEN_PREFIX, Code

# Without rules that allow them, each of these calls would be a card, so they are covered only on request.
_READING_TOOLS = "Read|Glob|Grep"
# These tools only read, keep the agent's own notes, or lead to further calls that the hook sees.
_HARMLESS_TOOLS = (
    "LSP|WebFetch|WebSearch|ToolSearch|ListMcpResourcesTool|ReadMcpResource(Dir)?Tool",
    "TodoWrite|Task(Create|Get|List|Output|Stop|Update)|(Enter|Exit)PlanMode|ScheduleWakeup|CronList",
    "Agent|Task|Skill|ListAgents|SendMessage|ReportFindings|StructuredOutput",
    "mcp__hitl__(ask|wait|cancel|task_(start|report|wait|finish))",
)
_CHECK_SECONDS = 20


def hook_config(
    event: str,
    host_timeout: int,
    matcher: str | None,
    settings: Settings,
    token_file: str | None = None,
    include_reads: bool = False,
) -> dict[str, Any]:
    if token_file:
        if read_token_file(token_file).startswith(PERSON_TOKEN_PREFIX):
            raise Refused(Code.FORBIDDEN, "the hook needs a token made without --person")
        token_file = str(Path(token_file).expanduser().parent.resolve() / Path(token_file).name)
    # Without -P, a hitl.py that the agent wrote into its project would run in place of the hook.
    words = [sys.executable, "-P", "-m", "hitl"]
    words += write_arguments(HookOptions(event, host_timeout, settings, token_file))
    # Without exec, some shells stay as the parent process, and the hook never gets Claude Code's SIGTERM.
    command = f"exec {shlex.join(words)}"
    _check_it_runs(command)
    hook = {"type": "command", "command": command, "timeout": host_timeout, "onFailure": "block"}
    # PermissionRequest fires only where Claude Code would prompt, so it can take every tool.
    matcher = matcher or (_default_matcher(include_reads) if event == PRE_TOOL_USE else "*")
    config: dict[str, Any] = {"hooks": {event: [{"matcher": matcher, "hooks": [hook]}]}}
    if token_file:
        # The hook may not cover Read, so deny it for this file. An absolute path in a rule starts with //.
        config["permissions"] = {"deny": [f"Read(/{token_file})"]}
    return config


def _default_matcher(include_reads: bool) -> str:
    """It lists the tools to skip, so that those of MCP servers and of later releases are covered."""
    skipped = _HARMLESS_TOOLS if include_reads else (_READING_TOOLS, *_HARMLESS_TOOLS)
    return f"^(?!({'|'.join(skipped)})$).+"


def _check_it_runs(command: str) -> None:
    """Runs the command as Claude Code will: through a shell, in another folder. Empty input posts no card."""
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
        last_line = (ran.stderr or ran.stdout).strip().rpartition("\n")[2]
        raise Refused(Code.INVALID, f"the hook's command does not run: {command} gave {last_line!r}")

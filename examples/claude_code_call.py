"""Plays Claude Code's part: installs the hook, sends it one Bash call, and says what would happen.

It needs HITL_URL and HITL_TOKEN. The command is only shown, never run.
"""

import json
import subprocess
import sys
import uuid
from pathlib import Path


def installed_command() -> str:
    # What this prints belongs in .claude/settings.json.
    printing = [sys.executable, "-P", "-m", "hitl", "hook", "claude-code", "--print-config", "--editable"]
    settings = json.loads(subprocess.check_output(printing))
    return str(settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"])


def main() -> None:
    call = {
        "hook_event_name": "PreToolUse",
        "session_id": str(uuid.uuid4()),
        "tool_use_id": "toolu_01",
        "cwd": str(Path.cwd()),
        "tool_name": "Bash",
        "tool_input": {"command": "git push --force origin main"},
    }
    # This waits until a person has decided. The hook exits 0 either way: its JSON is the answer.
    printed = subprocess.check_output(installed_command(), shell=True, input=json.dumps(call).encode())
    answer = json.loads(printed)["hookSpecificOutput"]
    if answer["permissionDecision"] == "allow":
        print("Claude Code would run:", answer.get("updatedInput", call["tool_input"])["command"])
    else:
        print("The model would read:", answer["permissionDecisionReason"])


if __name__ == "__main__":
    main()

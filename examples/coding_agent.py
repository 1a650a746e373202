"""A pretend coding agent that puts each tool call to the real Claude Code hook. It runs none of them.

It needs HITL_URL, and a HITL_TOKEN for the policy `coding`. `hitl demo` runs it.
"""

import json
import os
import signal
import subprocess
import sys
import time
import uuid
from pathlib import Path
from tempfile import TemporaryDirectory

SPEED = float(os.environ.get("DEMO_SPEED", "1"))
HOOK = [sys.executable, "-P", "-m", "hitl", "hook", "claude-code", "--policy=coding", "--host-timeout=1h"]
CALLS = [
    ("Read", {"file_path": "src/pay.py"}),
    ("Bash", {"command": "grep -n round src/pay.py"}),
    ("Edit", {"file_path": "src/pay.py", "old_string": "round(total)", "new_string": "round(total, 2)"}),
    ("Bash", {"command": "pytest -x"}),
    ("Bash", {"command": "git push --force origin main"}),
    ("Bash", {"command": "./deploy staging", "description": "Deploy the fix"}),
    ("Bash", {"command": "./deploy staging", "description": "Deploy it once more"}),
]


def ask_the_hook(project: str, session: str, tool: str, args: dict[str, str]) -> dict[str, str]:
    """Returns at once if a rule or a grant decides, and otherwise when a person has."""
    call = {
        "hook_event_name": "PreToolUse",
        "session_id": session,
        "tool_use_id": str(uuid.uuid4()),
        "cwd": project,
        "tool_name": tool,
        "tool_input": args,
    }
    environment = {**os.environ, "CLAUDE_PROJECT_DIR": project}
    printed = subprocess.check_output(HOOK, input=json.dumps(call).encode(), env=environment)
    return dict(json.loads(printed)["hookSpecificOutput"])


def work(project: str) -> None:
    session = str(uuid.uuid4())
    for tool, args in CALLS:
        time.sleep(0.5 / SPEED)  # The model is thinking.
        answer = ask_the_hook(project, session, tool, args)
        call = f"{tool}({args.get('command') or args['file_path']})"
        if answer["permissionDecision"] == "allow":
            print(f"{call} is allowed.")
        else:
            print(f"{call} is not run. {answer['permissionDecisionReason'].splitlines()[0]}")


if __name__ == "__main__":
    # Exiting by an exception stops a waiting hook and removes the project.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with TemporaryDirectory(prefix="shop-") as folder:
        Path(folder, "src").mkdir()
        Path(folder, "src", "pay.py").write_text("def due(total):\n    return round(total)\n")
        work(folder)

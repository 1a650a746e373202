"""A coding agent's project on disk, and what a policy's rules say to a call made in it."""

import subprocess

from engine.config.policy import Policy
from engine.content.model import Workspace
from engine.rules.action import Action
from engine.rules.matching import match_rules
from hitl._workspace.describe import workspace_of

RULES = [
    {"preset": "read_only", "then": "allow"},
    {"preset": "edit_workspace", "then": "allow"},
    {"name": "tests", "command": ["pytest *", "uv run pytest *", "CI=1 npm test"], "then": "allow"},
]
FILES = (
    "README.md a b a.py .env .env.example src/app.py src/secrets.py src/deep/util.py docs/guide.md "
    "certs/server.pem certs/notes.txt odd/--pre=x odd/a .claude/settings.json ../outside/notes.txt"
)
LINKS = {"out": "../outside", "docs/innocent.txt": "../.env", "code": "src/deep", "conf": ".claude"}


def policy_with(rules):
    return Policy.model_validate({"channel": "#a", "approvers": ["U0ANA"], "rules": rules})


class Project:
    def __init__(self, folder):
        self.root = folder.resolve() / "project"
        self.policy = policy_with(RULES)
        for name in FILES.split():
            self.write(name)
        for name, target in LINKS.items():
            (self.root / name).symlink_to(target)

    def write(self, name, text="text\n"):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text)

    def git(self, *arguments):
        subprocess.run(["git", "-C", self.root, *arguments], check=True, capture_output=True)

    def action(self, tool, args, cwd="."):
        workspace = workspace_of(tool, args, str(self.root / cwd), str(self.root))
        return Action(tool, args, workspace=workspace and Workspace(**workspace))

    def allows(self, command, cwd="."):
        return self.allows_tool("Bash", {"command": command}, cwd)

    def allows_tool(self, tool, args, cwd="."):
        return verdict(self.action(tool, args, cwd), self.policy) == "allow"


def verdict(action, policy):
    matches = match_rules(action, "coding", {"coding": policy})
    if matches.deny or matches.ask:
        return "deny" if matches.deny else "ask"
    return "allow" if matches.cover(action.parts, {}).is_whole else "no match"

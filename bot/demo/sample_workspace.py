"""The demo's sample workspace and its rules."""

from bot.sandbox import Sandbox
from bot.slack.manifest import SCOPES
from engine.config.root import Config

ANA, BEN, CAL, LEE = "U0ANA", "U0BEN", "U0CAL", "U0LEE"
CHANNEL, TOUR_CHANNEL, TASK_CHANNEL = "C0APPROVALS", "C0KINDS", "C0TASKS"
CODING_CHANNEL = "C0CODING"
_CODING_RULES = [
    {"preset": "read_only", "then": "allow"},
    {"preset": "edit_workspace", "then": "allow"},
    {"name": "tests", "command": "pytest *", "then": "allow"},
    {
        "name": "no-force-push",
        "command": ["git push --force *", "git push -f *"],
        "then": "deny",
        "reason": "Open a pull request instead.",
    },
]
_STAGES = [
    {"name": "review", "needs": [{"from": "ana@example.com"}, {"from": "ben@example.com"}]},
    {"name": "finance", "needs": [{"from": "lee@example.com"}]},
]


def workspace(throttle: bool = True) -> Sandbox:
    slack = Sandbox(scopes=list(SCOPES), throttle=throttle)
    for id, name in {ANA: "Ana", BEN: "Ben", CAL: "Cal", LEE: "Lee"}.items():
        slack.add_user(id, name, email=f"{name.lower()}@example.com")
    channels = {
        CHANNEL: "approvals",
        CODING_CHANNEL: "coding-agent",
        TOUR_CHANNEL: "every-kind",
        TASK_CHANNEL: "running-tasks",
    }
    for id, name in channels.items():
        slack.add_channel(id, name, members=[ANA, BEN, CAL, LEE])
    slack.guide = [
        "Ana and Ben may decide. Cal, an auditor, may only look. Lee is the team lead.",
        'Reply "only 10% at first" in the thread, and the agent revises its plan.',
        "Leave the second card alone for 20 seconds, then switch to Lee and open the DM.",
        "In #coding-agent, rules pass an agent's reads and deny its force push. Only its deploy asks.",
        "#every-kind has one card of each kind. Its contract needs Ana and Ben, and then Lee.",
        "In #running-tasks an agent is stuck. Reply to its card, or pause it.",
        "Type `/hitl pending`, or open hitl for your inbox.",
        "Dashboard, at the top, types `/hitl login` for you.",
    ]
    slack.shortcut = ("Dashboard", "login")
    return slack


def config(unit: float) -> Config:
    """The timers of the policy `urgent` are multiples of `unit` seconds."""
    team = {"channel": "#approvals", "approvers": ["ana@example.com", "ben@example.com"]}
    return Config.model_validate(
        {
            "auditors": [CAL],
            "policies": {
                "default": {**team, "escalate": [{"after": "30m", "to": [LEE]}]},
                "coding": {
                    **team,
                    "channel": "#coding-agent",
                    "rules": _CODING_RULES,
                    "grants": {"max": "8h"},
                },
                "tour": {**team, "channel": "#every-kind", "remind": "1d", "timeout": {"after": "1d"}},
                "agents": {**team, "channel": "#running-tasks"},
                "pair": {**team, "channel": "#every-kind", "quorum": 2},
                "staged": {"channel": "#every-kind", "stages": _STAGES},
                "urgent": {
                    **team,
                    "remind": unit,
                    "escalate": [{"after": 2 * unit, "to": [LEE]}],
                    "timeout": {"after": 12 * unit, "action": "pause"},
                },
            },
        }
    )

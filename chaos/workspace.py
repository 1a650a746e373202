"""The people and the policies. The checker knows their rights from here, and not from the server."""

from dataclasses import dataclass
from typing import Any

from bot.sandbox import Sandbox
from bot.slack.manifest import SCOPES

# An ephemeral message does not name its request, so it can only be matched to an answer by time. Many
# approvers keep each one's answers far apart.
APPROVERS = tuple(f"U0APPROVER{number}" for number in range(40))
LEAD = "U0LEAD"
OUTSIDERS = tuple(f"U0OUTSIDER{number}" for number in range(8))
EVERYBODY = (*APPROVERS, LEAD, *OUTSIDERS)
TIMEOUT = 2.0


@dataclass(frozen=True)
class Policy:
    on_timeout: str
    quorum: int = 1
    escalates_after: float | None = None


POLICIES = {
    "escalating": Policy("pause", escalates_after=1),
    "pair": Policy("pause", quorum=2),
    "strict": Policy("reject"),
    "lenient": Policy("approve"),
}


def channel_of(policy: str) -> str:
    return f"C0{policy.upper()}"


CHANNELS = frozenset(map(channel_of, POLICIES))


def config() -> dict[str, Any]:
    policies = {
        name: {
            "channel": channel_of(name),
            "approvers": ["@approvers"],
            "quorum": policy.quorum,
            "timeout": {"after": TIMEOUT, "action": policy.on_timeout},
            "escalate": [{"after": policy.escalates_after, "to": [LEAD]}] if policy.escalates_after else [],
        }
        for name, policy in POLICIES.items()
    }
    return {"policies": policies}


def workspace() -> Sandbox:
    slack = Sandbox(scopes=list(SCOPES))
    for id in EVERYBODY:
        slack.add_user(id, id[2:].title())
    slack.add_group("S0APPROVERS", "approvers", APPROVERS)
    for name in POLICIES:
        slack.add_channel(channel_of(name), name, members=EVERYBODY)
    # Slack retries at once and then after minutes. Only the first retry matters for requests this short.
    slack.retry_delays = (0,)
    return slack

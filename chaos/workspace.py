"""The people and the policies. The checker knows their rights from here, and not from the server."""

from dataclasses import dataclass
from typing import Any

from bot.sandbox import Sandbox
from bot.slack.manifest import SCOPES

# A notice about a click does not name its request, so it can only be matched to an answer by time. Many
# approvers keep each one's answers far apart.
APPROVERS = tuple(f"U0APPROVER{number}" for number in range(40))
LEAD = "U0LEAD"
OUTSIDERS = tuple(f"U0OUTSIDER{number}" for number in range(8))
# They leave the group @oncall during the run, one by one.
LEAVERS = tuple(f"U0LEAVER{number}" for number in range(30))
# An approver who keeps going away and coming back, and the colleague who then stands in.
TRAVELLER, STAND_IN = "U0TRAVELLER", "U0STANDIN"
EVERYBODY = (*APPROVERS, LEAD, *OUTSIDERS, *LEAVERS, TRAVELLER, STAND_IN)
GROUPS = {
    "approvers": APPROVERS,
    "oncall": (*APPROVERS, *LEAVERS),
    "travellers": (*APPROVERS, TRAVELLER),
    "few": APPROVERS[:4],
    "days": APPROVERS[:25],
    "nights": APPROVERS[15:],
    "security": APPROVERS[:20],
    "infra": APPROVERS[10:30],
    "finance": APPROVERS[25:],
}
# Each reload swaps one version of the config for the other. A version is named after the group that decides
# under the policy `shifts`, and only the first has the rule that allows reads.
VERSIONS = ("days", "nights")
TIMEOUT = 2.0
# The rule `small-refunds` allows a refund of up to SMALL_REFUND, and REFUND_LIMIT in any REFUND_SECONDS.
SMALL_REFUND, REFUND_LIMIT, REFUND_SECONDS = 50, 100, 15
WEBHOOK_SECRET_NAME = "CHAOS_WEBHOOK_SECRET"


@dataclass(frozen=True)
class Policy:
    on_timeout: str
    # The group that decides. With None, the stages or the version of the config say who does.
    group: str | None = "approvers"
    quorum: int = 1
    escalates_after: float | None = None
    # For each stage, the groups that must each give one approval.
    stages: tuple[tuple[str, ...], ...] = ()
    # Its share of the cases.
    weight: int = 2


POLICIES = {
    "escalating": Policy("pause", escalates_after=1),
    "pair": Policy("pause", quorum=2),
    "strict": Policy("reject"),
    "lenient": Policy("approve", weight=4),
    "staged": Policy("pause", None, stages=(("security", "infra"), ("finance",)), weight=1),
    "shifts": Policy("reject", None),
    "oncall": Policy("reject", "oncall"),
    "covered": Policy("reject", "travellers", weight=1),
    # Its channel is archived now and then. Each approver then gets a DM, so they are few.
    "archived": Policy("approve", "few", weight=1),
    "ruled": Policy("reject", weight=4),
    "granted": Policy("reject", weight=3),
    # Its cases are trees of tasks.
    "agents": Policy("pause", weight=1),
}


def channel_of(policy: str) -> str:
    return f"C0{policy.upper()}"


def group_id(handle: str) -> str:
    return f"S0{handle.upper()}"


CHANNELS = frozenset(map(channel_of, POLICIES))


def config(version: str, webhook_url: str) -> dict[str, Any]:
    policies: dict[str, dict[str, Any]] = {}
    for name, policy in POLICIES.items():
        stages = [
            {"name": f"stage{number}", "needs": [{"from": f"@{group}"} for group in groups]}
            for number, groups in enumerate(policy.stages, 1)
        ]
        approvers = {"approvers": [f"@{policy.group or version}"], "quorum": policy.quorum}
        policies[name] = {
            "channel": channel_of(name),
            **({"stages": stages} if stages else approvers),
            "timeout": {"after": TIMEOUT, "action": policy.on_timeout},
            "escalate": [{"after": policy.escalates_after, "to": [LEAD]}] if policy.escalates_after else [],
            "notify": [{"webhook": webhook_url, "secret_env": WEBHOOK_SECRET_NAME, "events": ["ended"]}],
        }
    policies["covered"]["delegates"] = [STAND_IN]
    policies["granted"]["grants"] = {"max": "1h"}
    policies["ruled"]["rules"] = _rules(version)
    return {"policies": policies}


def _rules(version: str) -> list[dict[str, Any]]:
    refunds = {
        "name": "small-refunds",
        "tool": "refund",
        "when": f"args.amount <= {SMALL_REFUND}",
        "then": "allow",
        "limit": {"sum": "args.amount", "max": REFUND_LIMIT, "per": REFUND_SECONDS},
    }
    reads = [{"name": "reads", "tool": "read", "then": "allow"}] if version == VERSIONS[0] else []
    return [refunds, *reads, {"name": "no-payouts", "tool": "payout", "then": "deny"}]


def workspace() -> Sandbox:
    slack = Sandbox(scopes=list(SCOPES))
    for id in EVERYBODY:
        slack.add_user(id, id[2:].title())
    for handle, members in GROUPS.items():
        slack.add_group(group_id(handle), handle, members)
    for name in POLICIES:
        slack.add_channel(channel_of(name), name, members=EVERYBODY)
    # Slack retries at once and then after minutes. Only the first retry matters for requests this short.
    slack.retry_delays = (0,)
    return slack

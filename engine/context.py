"""What the engine is told about the world, besides a command."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from engine.config.policy import Policy
from engine.permissions import Roster


@dataclass(frozen=True)
class Context:
    """The world as it is now. `policy` is None once the request's policy has left the config."""

    now: float
    policy: Policy | None
    roster: Roster
    # Set while the bot cannot hear Slack, or has yet to give that time back.
    disconnected_since: float | None = None
    # Set while Slack has not said who the policy's people are, and until that time has been given back.
    roster_unknown_since: float | None = None
    # False under `enabled: false`, when nobody is asked.
    enabled: bool = True
    # The latest time at which a click may not have reached any server. It is infinite while that lasts.
    clicks_lost_until: float | None = None
    # Every policy, for rules that route from one to another.
    policies: Mapping[str, Policy] = field(default_factory=dict)
    config_version: str = ""

    @property
    def heard_until(self) -> float:
        """The current time for the policy's timers, which stop while people cannot answer."""
        return min(
            at for at in (self.now, self.disconnected_since, self.roster_unknown_since) if at is not None
        )

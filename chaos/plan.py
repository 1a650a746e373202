"""What one run is to do."""

from dataclasses import dataclass

from chaos.workspace import POLICIES


@dataclass(frozen=True)
class Plan:
    database: str
    cases: int
    kills: int
    seed: int
    bug: str | None = None
    # The time limit, in seconds, for one case.
    patience: float = 180
    # The time limit for the cards, notices and webhooks after the last case.
    settling: float = 75
    policies: tuple[str, ...] = tuple(POLICIES)
    # The length of the last round, which has no kill.
    calm_seconds: float = 12
    # Whether Slack counts a dead socket from beginning to end.
    dead_socket: bool = False

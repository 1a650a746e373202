"""The result of one pass over the history."""

from dataclasses import dataclass

from engine.insights.figures import PolicyFigures
from engine.insights.suggestions import Suggestion


@dataclass(frozen=True)
class Insights:
    since: float | None
    until: float | None
    counted_at: float
    figures: dict[str, PolicyFigures]
    suggestions: list[Suggestion]
    # By member id, as Slack last gave them.
    names: dict[str, str]
    # Rows that cannot be read belong to no policy.
    damaged: int

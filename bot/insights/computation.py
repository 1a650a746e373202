"""Reads the period once for the figures, and then the whole history to try the rules that it suggests."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable
from functools import cache, partial

from bot.insights.trial import try_on_history
from engine.config.policy import USER_ID
from engine.config.root import Config
from engine.config.rules import Rule
from engine.insights.evidence import Evidence
from engine.insights.figures import Counting, PolicyFigures
from engine.insights.model import Insights
from engine.insights.suggestions import Suggestion, suggest
from storage.db.database import Database
from storage.queries import past_requests
from storage.report import people
from storage.report.entries import Person

_MAX_PER_POLICY = 20


def compute(
    database: Database,
    config: Config,
    now: float,
    since: float | None = None,
    until: float | None = None,
    suggest_for: Collection[str] = (),
    on_progress: Callable[[int], None] = lambda _: None,
) -> Insights:
    """With no `suggest_for`, it suggests rules for every policy. `on_progress` is given a percentage."""
    with database.session() as session:
        rows_to_read, rows_read = 2 * past_requests.count(session), 0

    def advance(rows: int) -> None:
        nonlocal rows_read
        rows_read += rows
        on_progress(min(99, 100 * rows_read // max(rows_to_read, 1)))

    counting = Counting(config.policies, cache(partial(_member_id, database)))
    evidence, damaged = Evidence(config.policies), 0
    for request, content, record in past_requests.between(database, since, until, True, advance):
        if request is None:
            damaged += 1
            continue
        counting.add(request, record, is_erased=content is None)
        if content and (not suggest_for or content.policy in suggest_for):
            evidence.add(request, content)
    # A rejection from before the period counts against a rule just as much.
    history = past_requests.between(database, on_progress=advance)
    suggestions = try_on_history(config, _candidates(evidence, config), history)
    names = _names(database, counting.figures.values(), now)
    return Insights(since, until, now, dict(counting.figures), suggestions, names, damaged)


def _candidates(evidence: Evidence, config: Config) -> list[tuple[Suggestion, Rule]]:
    found, per_policy = [], Counter[str]()
    for shape, group in evidence.sufficient():
        made = suggest(shape, group) if per_policy[shape.policy] < _MAX_PER_POLICY else None
        if made and all(rule.name != made[1].name for rule in config.policies[shape.policy].rules):
            per_policy[shape.policy] += 1
            found.append(made)
    return found


def _member_id(database: Database, name: str) -> str | None:
    if USER_ID.fullmatch(name):
        return name
    if "@" not in name[1:]:
        return None
    with database.session() as session:
        ids = people.called(session, name)
    return ids[0] if len(ids) == 1 else None


def _names(database: Database, figures: Iterable[PolicyFigures], now: float) -> dict[str, str]:
    ids: set[str] = set()
    for each in figures:
        ids.update((id for id, _ in each.cards), (grant.given_by for grant in each.grants.values()))
    everybody = [Person(id, now) for id in ids]
    with database.session() as session:
        people.fill_in_names(session, everybody)
    return {each.id: each.name for each in everybody if each.name}

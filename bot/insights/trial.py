"""Replays the history with the suggested rules added, and notes what speaks for and against each."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from bot.replay.history import OBJECTIONS, RunningTotals, answer_to, judge
from engine.config.root import Config
from engine.config.rules import IndexedRules, Rule
from engine.insights.evidence import caution_about, caution_in
from engine.insights.figures import decided_by
from engine.insights.suggestions import Objection, Suggestion
from engine.requests.admission import Admission
from engine.requests.model import Request
from engine.rules.action import Action
from storage.queries.past_requests import PastRequest

_MAX_EXAMPLES = 5


def try_on_history(
    config: Config, candidates: Sequence[tuple[Suggestion, Rule]], history: Iterable[PastRequest]
) -> list[Suggestion]:
    """All are tried together, since people may paste all, and two rules can allow one compound command."""
    if not candidates:
        return []
    policies, by_tool = dict(config.policies), defaultdict[tuple[str, str | None], list[Suggestion]](list)
    for suggestion, rule in candidates:
        policy = policies[suggestion.policy]
        policies[suggestion.policy] = policy.model_copy(update={"rules": IndexedRules((*policy.rules, rule))})
        by_tool[suggestion.policy, suggestion.tool].append(suggestion)
    trial, totals = config.model_copy(update={"policies": policies, "enabled": True}), RunningTotals()
    for request, content, _ in history:
        if not (
            request and request.approves and (relevant := by_tool.get((request.named_policy, request.tool)))
        ):
            continue
        if content is None:
            for each in relevant:
                each.erased += 1
                each.erased_objections += answer_to(request) in OBJECTIONS
        elif admission := judge(trial, request, content, totals):
            action = Action.of(content)
            _weigh(request, action, admission, {each.name: each for each in relevant})
            if answer_to(request) in OBJECTIONS:
                _weigh_for_other_callers(request, action, candidates)
    return [each for each, _ in candidates if each.would_allow or each.objections]


def _weigh(request: Request, action: Action, admission: Admission, suggested: dict[str, Suggestion]) -> None:
    matches = admission.matches
    matching = [suggested[each.rule.name] for each in matches.allows if each.rule.name in suggested]
    # Limits are left aside here: on a quieter day, the rule would have allowed it.
    if not matching or action.parts.difference(*(each.parts for each in matches.allows)):
        return
    written = replace(
        matches, allows=tuple(each for each in matches.allows if each.rule.name not in suggested)
    )
    answer = answer_to(request)
    is_objection = answer in (*OBJECTIONS, "answered otherwise")
    if why := answer if is_objection else caution_about(request) or caution_in(written):
        for suggestion in matching:
            _hold_against(suggestion, request, why)
    elif decided_by(request) == "people":
        for each in (each for each in admission.allowed_by if each.rule.name in suggested):
            suggested[each.rule.name].would_allow[answer] += 1


def _weigh_for_other_callers(
    request: Request, action: Action, candidates: Iterable[tuple[Suggestion, Rule]]
) -> None:
    """A rule names its caller, but what people refused one caller is not suggested for another."""
    for suggestion, rule in candidates:
        is_alike = (suggestion.policy, suggestion.tool) == (request.named_policy, action.tool)
        if is_alike and suggestion.caller != action.caller:
            as_theirs = replace(action, caller=suggestion.caller)
            if rule.conditions.allowed_parts(as_theirs) == as_theirs.parts:
                _hold_against(suggestion, request, answer_to(request))


def _hold_against(suggestion: Suggestion, request: Request, why: str) -> None:
    suggestion.objections[why] += 1
    examples = [*suggestion.examples, Objection(request.id, request.policy, request.created_at, why)]
    # What people refused is listed before the other reasons.
    suggestion.examples = sorted(examples, key=lambda each: each.why not in OBJECTIONS)[:_MAX_EXAMPLES]

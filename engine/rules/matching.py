"""Which of a policy's rules match an action. It reads no state, so it can run before the transaction."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from engine.config.policy import Policy
from engine.config.rules import IndexedRules, Rule
from engine.rules.action import Action
from engine.rules.conditions import Undecidable
from engine.rules.expressions import ExpressionError

# Sums are compared at this many decimal places, so that 0.1 and 0.2 fit within 0.3.
_DECIMALS = 9


@dataclass(frozen=True)
class Match:
    policy: str
    rule: Rule
    # For a deny or ask rule: why it could not be judged.
    error: str | None = None
    # For an allow rule: the parts of the action that it covers, and what it adds to the rule's total.
    parts: frozenset[int] = frozenset()
    amount: float = 1

    @property
    def key(self) -> tuple[str, str]:
        """Names its running total. What a rule would have allowed is counted apart from what it did."""
        return self.policy, f"{self.rule.name} (log_only)" if self.rule.log_only else self.rule.name

    def is_past_its_limit(self, totals: Mapping[tuple[str, str], float]) -> bool:
        limit = self.rule.limit
        return limit is not None and round(totals.get(self.key, 0) + self.amount, _DECIMALS) > limit.max


@dataclass(frozen=True)
class Cover:
    """How far the allow rules cover an action."""

    rules: tuple[Match, ...]
    uncovered: frozenset[int]
    # The name of a rule that would have allowed one of the uncovered parts, but for its limit.
    past_limit_of: str | None

    @property
    def is_whole(self) -> bool:
        return not self.uncovered


@dataclass(frozen=True)
class Matches:
    deny: Match | None = None
    # The rule that says that people are asked, and under which policy.
    ask: Match | None = None
    # The first deny or ask rule that could not be judged.
    failed: Match | None = None
    allows: tuple[Match, ...] = ()
    # The `log_only` rules that would have matched.
    logged: tuple[Match, ...] = ()

    @property
    def routed_to(self) -> str | None:
        return (self.ask.rule.policy or self.ask.policy) if self.ask else None

    def logging_within_limits(self, totals: Mapping[tuple[str, str], float]) -> "Matches":
        """Without the `log_only` rules that would not have matched, because their limit is used up."""
        if not self.logged:
            return self
        return replace(self, logged=tuple(each for each in self.logged if not each.is_past_its_limit(totals)))

    def cover(self, parts: frozenset[int], totals: Mapping[tuple[str, str], float]) -> Cover:
        uncovered, used, past_a_limit = parts, [], []
        for match in self.allows:
            if match.is_past_its_limit(totals):
                past_a_limit.append(match)
            elif uncovered & match.parts:
                uncovered -= match.parts
                used.append(match)
        names = (each.rule.name for each in past_a_limit if uncovered & each.parts)
        return Cover(tuple(used), uncovered, next(names, None))


def match_rules(action: Action, policy: str, policies: Mapping[str, Policy]) -> Matches:
    """The deny and ask rules of a policy that the action is routed to apply too, but not its allow rules."""
    found, visited = _match_in(action, policy, policies), {policy}
    while not found.deny and (target := found.routed_to) and target not in visited:
        visited.add(target)
        there = _match_in(action, target, policies)
        routes_further = there.routed_to is not None and there.routed_to not in visited
        found = replace(
            found,
            deny=there.deny,
            ask=there.ask if routes_further else found.ask,
            failed=found.failed or there.failed,
            logged=(*found.logged, *(each for each in there.logged if each.rule.then != "allow")),
        )
    return found


def _match_in(action: Action, name: str, policies: Mapping[str, Policy]) -> Matches:
    matched = list(_each_match(action, name, policies[name].rules if name in policies else ()))
    enforced = [each for each in matched if not each.rule.log_only]
    deny = next((each for each in enforced if each.rule.then == "deny" and not each.error), None)
    failed = next((each for each in enforced if each.error), None)
    # A deny rule that could not be judged asks, unless an ask rule says whom.
    ask = next((each for each in enforced if each.rule.then == "ask"), failed)
    allows = tuple(each for each in enforced if each.rule.then == "allow")
    logged = tuple(each for each in matched if each.rule.log_only)
    return Matches(deny, ask, failed, allows, logged)


def _each_match(action: Action, policy: str, rules: tuple[Rule, ...]) -> Iterator[Match]:
    for rule in rules.candidates(action) if isinstance(rules, IndexedRules) else rules:
        if rule.then == "allow":
            if (parts := rule.conditions.allowed_parts(action)) and (
                amount := _amount(rule, action)
            ) is not None:
                yield Match(policy, rule, parts=parts, amount=amount)
            continue
        try:
            if rule.conditions.apply_to(action):
                yield Match(policy, rule)
        except Undecidable as error:
            yield Match(policy, rule, error=str(error))


def _amount(rule: Rule, action: Action) -> float | None:
    """None if it is unknown, or negative, which would make room for other calls."""
    if not (rule.limit and rule.limit.sum):
        return 1
    try:
        amount = rule.limit.sum.number(action.variables)
    except ExpressionError:
        return None
    return amount if math.isfinite(amount) and amount >= 0 else None

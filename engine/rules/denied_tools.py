"""Which tools a policy denies whatever their arguments are. It only tidies a list: it decides no call."""

from collections.abc import Mapping
from dataclasses import replace

from engine.config.policy import Policy
from engine.config.rules import Rule
from engine.rules.conditions import Conditions


def is_always_denied(tool: str, policy: str, policies: Mapping[str, Policy]) -> bool:
    """It follows an ask rule to another policy only if every call of the tool goes that way."""
    visited = set()
    while policy in policies and policy not in visited:
        visited.add(policy)
        about_it = [rule for rule in policies[policy].rules if not rule.log_only and _is_about(rule, tool)]
        if any(rule.then == "deny" and _is_unconditional(rule) for rule in about_it):
            return True
        first_ask = next((rule for rule in about_it if rule.then == "ask"), None)
        if not (first_ask and first_ask.policy and _is_unconditional(first_ask)):
            return False
        policy = first_ask.policy
    return False


def _is_about(rule: Rule, tool: str) -> bool:
    return rule.then != "allow" and rule.conditions.fit_tool(tool)


def _is_unconditional(rule: Rule) -> bool:
    return replace(rule.conditions, tools=()) == Conditions()

"""Redemption: the service that acts spends an approval, having compared it with what it is about to do.

The caller that asked is not trusted here, so nothing that rests on its word counts.
"""

from collections.abc import Mapping

from engine.config.policy import Policy
from engine.config.rules import Rule
from engine.content.model import Content
from engine.errors import Refusal, not_found
from engine.events import EventType
from engine.permissions import may_redeem
from engine.requests import claims
from engine.requests.commands import Redeem
from engine.requests.model import Request, Source
from engine.requests.transition import Transition
from hitl.shared.constants import Code
from hitl.shared.json_values import same_value

_MAX_NAMES, _MAX_NAME = 20, 200


def redeem(step: Transition, command: Redeem) -> None:
    request, actor = step.request, command.actor
    if not may_redeem(actor, request.named_policy, request.policy):
        raise not_found(request.id)
    is_unspent = claims.check_spendable(step, command.nonce, command.task_stopped, redeemer=actor.id)
    if is_unspent:
        _check_source(request)
        _check_rules(request, step.context.policies)
    # The comparison comes last, so that an approval which cannot be spent tells nothing of its args.
    _compare(request, command)
    if is_unspent:
        claim = request.claim
        claim.claimed_at, claim.nonce, claim.redeemed_by = step.context.now, command.nonce, actor.id
        step.record(EventType.REDEEMED, actor, digest=request.digest, policy=request.policy)
        step.redraw()


def unredeemable(policy: Policy) -> list[str]:
    """For an operator: the ways in which the policy approves that a redemption does not accept."""
    ways = {
        "by auto_approve": policy.auto_approve is not None,
        "on a timeout": policy.timeout.action == "approve",
        "with rules that read requested_by, unless the asking token has --requested-by": any(
            map(_reads_the_requester, policy.rules)
        ),
    }
    return [way for way, is_used in ways.items() if is_used]


def _check_source(request: Request) -> None:
    """Only a person, a rule or a grant has judged the tool and the args."""
    assert request.outcome is not None
    if not (request.outcome.source == Source.PERSON or request.decided_by_rule):
        raise Refusal(
            Code.NOT_APPROVED,
            f"the source of the approval {request.id} is {request.outcome.source}; "
            "only that of a person, a rule or a grant can be redeemed",
        )


def _check_rules(request: Request, policies: Mapping[str, Policy]) -> None:
    """With a false requester, a caller could meet an allow rule, dodge a denial or pick its approvers."""
    names = {request.named_policy, request.policy}
    if not names <= policies.keys():
        raise Refusal(Code.LAPSED, f"the policy under which {request.id} was asked has left the config")
    if request.requester_is_pinned:
        return
    for rule in (rule for name in names for rule in policies[name].rules if _reads_the_requester(rule)):
        # An allow rule had no part in what people approved.
        may_have_counted = rule.then != "allow" or request.decided_by_rule
        if may_have_counted and rule.conditions.fit_tool(request.tool or ""):
            raise Refusal(
                Code.NOT_APPROVED,
                f"the policy's rules read requested_by, which the caller of {request.id} was free to choose; "
                "make the asking token with --requested-by",
            )


def _reads_the_requester(rule: Rule) -> bool:
    return not rule.log_only and rule.when is not None and "requested_by" in rule.when.source


def _compare(request: Request, command: Redeem) -> None:
    approved = command.approved
    assert approved is not None
    if approved.tool == command.tool and same_value(approved.args, command.args):
        return
    # The service may pass this message on to the agent, so only the audit log says what differs.
    raise Refusal(
        Code.MISMATCH,
        f"the tool and args are not those that {request.id} approves; nothing was spent",
        facts={"tool": command.tool, "differs": _differences(approved, command)},
    )


def _differences(approved: Content, command: Redeem) -> list[str]:
    """Names only, since a value may be a secret that no mask knows."""
    old, new = approved.args, command.args
    names = [
        name for name in old | new if not (name in old and name in new and same_value(old[name], new[name]))
    ]
    # Half a secret would get past the masks, so a long name is left out and not cut.
    shown = [f"args.{name}" if len(name) <= _MAX_NAME else "args" for name in names[:_MAX_NAMES]]
    return shown if approved.tool == command.tool else ["tool", *shown]

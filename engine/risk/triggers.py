"""What in a caller's facts calls for a person, and what lets a policy approve without one."""

import difflib
import re
from collections.abc import Iterable, Iterator
from typing import Annotated, Any, Self, get_args

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from engine.config.policy import AutoApprove, Phase, Policy, Risk
from engine.content.forms import is_amount
from engine.content.kinds import KINDS
from engine.content.model import Trigger
from engine.risk import path_scope
from engine.risk.destructive_commands import destructive_among
from engine.validation import listed, not_blank

MIN_CONFIDENCE = 0.8
_MIN_CONFIDENCE_UNSEEN = 0.5
_GUARDED = frozenset({"scope_expansion", "destructive", "skipped_gates"})
_MAX_NAMED = 5
_MAX_GLOBS = 100
_RISKS = get_args(Risk)


def _phase(text: str) -> str:
    phase = text.strip().lower()
    known = get_args(Phase)
    words = re.findall("[a-z]+", phase)
    alike = [
        each for each in known for word in words if len(word) >= 4 and each.startswith(word.removesuffix("s"))
    ]
    alike += [each for word in words for each in difflib.get_close_matches(word, known, cutoff=0.8)]
    if phase not in known and alike:
        raise ValueError(f"{text!r} looks like a slip for {alike[0]!r}")
    return phase


def _one_name(text: str) -> str:
    if not text.strip() or not text.isprintable() or " -> " in text or text.startswith("!"):
        raise ValueError("must be one name or path: not blank, a rename, a !negation or several lines")
    return text


def _list_or_one(value: Any) -> Any:
    if isinstance(value, str) and re.search(r"[\s,]", value):
        raise ValueError("looks like several in one text; give a list")
    return listed(value)


Names = Annotated[
    list[Annotated[str, Field(max_length=1000), AfterValidator(_one_name)]],
    Field(max_length=10_000),
    BeforeValidator(_list_or_one),
]
Words = Annotated[str, AfterValidator(not_blank)]
Commands = Annotated[list[Words], Field(max_length=1000), BeforeValidator(listed)]


class Facts(BaseModel):
    """The facts that the triggers read. Others are the business of the request's kind."""

    model_config = ConfigDict(frozen=True, strict=True, allow_inf_nan=False)

    confidence: float | None = Field(None, ge=0, le=1)
    paths: Names | None = None
    in_scope_paths: Names | None = None
    commands: Commands | None = None
    deletes: Names | None = None
    skipped_gates: Names | None = None
    phase: Annotated[str, Field(max_length=100), AfterValidator(_phase)] | None = None
    risk: (
        Annotated[Risk, BeforeValidator(lambda v: v.strip().lower() if isinstance(v, str) else v)] | None
    ) = None
    external_dependency: bool | Words | list[Words] | None = None
    cost: float | None = Field(None, ge=0)
    minor_fix: bool | None = None

    @classmethod
    def paths_in(cls, facts: dict[str, Any]) -> tuple[str, ...]:
        """Those that are compared with a scope."""
        read = cls.model_validate({"in_scope_paths": ["."], **facts})
        return (*(read.paths or ()), *(read.deletes or ()))

    @model_validator(mode="before")
    @classmethod
    def _with_a_specifications_estimates(cls, given: dict[str, Any]) -> dict[str, Any]:
        implied = {"cost": given["estimated_cost"]} if is_amount(given.get("estimated_cost")) else {}
        files = given.get("files") if given.get("in_scope_paths") else None
        return implied | ({"paths": files} if isinstance(files, list) else {}) | given

    @model_validator(mode="after")
    def _paths_have_a_scope(self) -> Self:
        if self.paths is not None and not self.in_scope_paths:
            raise ValueError("paths needs in_scope_paths to be compared with")
        if sum(map(path_scope.is_glob, self.in_scope_paths or ())) > _MAX_GLOBS:
            raise ValueError(f"in_scope_paths has more globs than the limit of {_MAX_GLOBS}")
        return self


def known_facts(kind: str) -> list[str]:
    """Those that triggers read, and those that the kind shows on its card."""
    of_the_kind = (name for fact in KINDS[kind].facts for name in (fact.name, fact.against) if name)
    return [*Facts.model_fields, *of_the_kind]


def fired(facts: Facts, policy: Policy) -> Iterator[Trigger]:
    if facts.confidence is not None and facts.confidence < MIN_CONFIDENCE:
        yield Trigger("confidence", f"Confidence is {facts.confidence}, under {MIN_CONFIDENCE}")
    touched = [*(facts.paths or ()), *(facts.deletes or ())]
    if facts.in_scope_paths and (strays := path_scope.outside(touched, facts.in_scope_paths)):
        yield Trigger("scope_expansion", f"Outside its scope: {_some(strays)}")
    lasting = [path for path in facts.deletes or () if not path_scope.is_temporary(path)]
    if harmful := [*destructive_among(facts.commands or ()), *(f"deletes {path}" for path in lasting)]:
        yield Trigger("destructive", f"Destructive: {_some(harmful)}")
    if facts.skipped_gates:
        yield Trigger("skipped_gates", f"Skips gates: {_some(facts.skipped_gates)}")
    if facts.phase in policy.review:
        yield Trigger("phase", f"The {facts.phase} phase is reviewed")
    if facts.risk == "high":
        yield Trigger("risk", "The risk is high")
    if needs := facts.external_dependency:
        named = "" if needs is True else f": {_some([needs] if isinstance(needs, str) else needs)}"
        yield Trigger("external_dependency", f"Depends on something external{named}")
    if facts.cost is not None and facts.cost > policy.cost_threshold:
        yield Trigger(
            "cost", f"Costs {facts.cost:,.15g}, over the threshold of {policy.cost_threshold:,.15g}"
        )


def is_guarded(facts: Facts, triggers: Iterable[Trigger]) -> bool:
    """No policy approves such a request by itself, at once or on timeout."""
    guess = facts.confidence is not None and facts.confidence < _MIN_CONFIDENCE_UNSEEN
    return guess or any(trigger.name in _GUARDED for trigger in triggers)


def qualifies(facts: Facts, rule: AutoApprove) -> bool:
    """A fact that the rule names and the caller left out does not hold."""
    return (
        (
            rule.risk is None
            or (facts.risk is not None and _RISKS.index(facts.risk) <= _RISKS.index(rule.risk))
        )
        and (rule.minor_fix is None or facts.minor_fix is rule.minor_fix)
        and (rule.max_cost is None or (facts.cost is not None and facts.cost <= rule.max_cost))
    )


def _some(items: list[str]) -> str:
    """Whole items only: half a secret would get past the masks. The card shows all the facts besides."""
    named = [item for item in items[:_MAX_NAMED] if len(item) <= 200]
    rest = len(items) - len(named)
    return ", ".join([*named, *([f"{rest:,} {'more' if named else 'of its facts'}"] if rest else [])])

"""A policy's `rules:`, as written in hitl.yaml. Every mistake that can be found at load is found here."""

import json
import re
import unicodedata
from collections import Counter
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer, PlainValidator, model_validator

from engine.config.names import valid_name
from engine.content.tools import PATH_ARGS, SHELL_TOOLS
from engine.rules.action import Action
from engine.rules.conditions import Conditions, Undecidable
from engine.rules.expressions import Expression
from engine.rules.index import RuleIndex
from engine.rules.patterns import Pattern
from engine.rules.presets.catalog import PRESETS, PresetName
from engine.validation import Duration, MistakeAt, StrictModel, listed, not_blank
from hitl.shared.yaml_file import Unquoted

MAX_RULES = 5000
MAX_REASON = 1000
_JSON_SCALAR = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?|true|false|null", re.ASCII | re.IGNORECASE)


def _expression(source: Any) -> Expression:
    if not isinstance(source, str) or not source.strip():
        raise ValueError("must be a CEL expression; put one that starts with [ or { in quotes")
    return Expression(source)


def _gives_a_boolean(expression: Expression) -> Expression:
    if not expression.may_be_boolean:
        raise ValueError("must give true or false, as in args.amount > 50")
    return expression


def _gives_a_number(expression: Expression) -> Expression:
    if not expression.may_be_number:
        raise ValueError("must give a number, as in args.amount")
    return expression


def _tool(text: str) -> str:
    if not re.fullmatch(r"[^\s,]+", name := text.strip()):
        raise ValueError(f"{text!r:.80} is not a tool's name or a glob; write several as [a, b]")
    # A deny rule that was typed in full-width letters would look right and never match.
    if (plain := unicodedata.normalize("NFKC", name)) != name and plain.isascii():
        raise ValueError(f"{name!r:.80} has look-alike characters; write {plain:.80}")
    return name


def _pattern(text: str) -> str:
    Pattern.read(text)
    return text


def _typed(value: Any) -> Any:
    """The YAML reader leaves every scalar as text, and an example's args need their JSON types."""
    if isinstance(value, dict):
        return {str(name): _typed(each) for name, each in value.items()}
    if isinstance(value, list):
        return [_typed(each) for each in value]
    if isinstance(value, Unquoted):
        return json.loads(value.lower()) if _JSON_SCALAR.fullmatch(value) else str(value)
    return value


def _example_list(value: Any) -> Any:
    examples = value if isinstance(value, list | tuple) else [value]
    return [{"command": str(each)} if isinstance(each, str) else _typed(each) for each in examples]


Cel = Annotated[Expression, PlainValidator(_expression), PlainSerializer(lambda each: each.source)]
Name = Annotated[str, AfterValidator(valid_name)]
Tools = Annotated[
    tuple[Annotated[str, AfterValidator(_tool)], ...], Field(min_length=1), BeforeValidator(listed)
]
Patterns = Annotated[
    tuple[Annotated[str, AfterValidator(_pattern)], ...], Field(min_length=1), BeforeValidator(listed)
]
ExampleList = Annotated[tuple[dict[str, Any], ...], BeforeValidator(_example_list)]


class Limit(StrictModel):
    # Without it, calls are counted.
    sum: Annotated[Cel, AfterValidator(_gives_a_number)] | None = None
    max: float = Field(gt=0, allow_inf_nan=False)
    per: Duration


class Examples(StrictModel):
    """Each example is the args of a call. Plain text stands for `{command: TEXT}`."""

    match: ExampleList = ()
    no_match: ExampleList = ()


class Rule(StrictModel):
    name: Name
    tool: Tools | None = None
    when: Annotated[Cel, AfterValidator(_gives_a_boolean)] | None = None
    command: Patterns | None = None
    preset: PresetName | None = None
    then: Literal["allow", "deny", "ask"]
    # The policy under which an ask rule asks.
    policy: Name | None = None
    reason: Annotated[str, Field(max_length=MAX_REASON), AfterValidator(not_blank)] | None = None
    limit: Limit | None = None
    log_only: bool = False
    examples: Examples = Examples()

    @cached_property
    def conditions(self) -> Conditions:
        patterns = tuple(map(Pattern.read, self.command or ()))
        return Conditions(self.tool or (), self.when, patterns, PRESETS[self.preset] if self.preset else None)

    @model_validator(mode="before")
    @classmethod
    def _named_after_its_preset(cls, written: Any) -> Any:
        if isinstance(written, dict) and isinstance(preset := written.get("preset"), str):
            return {"name": preset, **written}
        return written

    @model_validator(mode="after")
    def _keys_fit_together(self) -> Self:
        if self.conditions == Conditions():
            raise ValueError(
                f"{self.name} has no condition; give it a tool, a when, a command or a preset, "
                'or tool: "*" for every tool'
            )
        if (self.command or self.preset) and not self._usual_tool():
            raise ValueError(
                f"{self.name} can never match: a command or a preset is for shell and file tools"
            )
        if self.preset and self.examples != Examples():
            raise ValueError(f"{self.name} has examples, but what a preset matches depends on the files")
        if self.policy and self.then != "ask":
            raise MistakeAt(
                f"{self.name} names a policy, which only a rule with `then: ask` can do", "policy"
            )
        if self.limit and self.then != "allow":
            raise MistakeAt(
                f"{self.name} has a limit, which only a rule with `then: allow` can have", "limit"
            )
        return self

    @model_validator(mode="after")
    def _examples_hold(self) -> Self:
        for should_match, examples in ((True, self.examples.match), (False, self.examples.no_match)):
            for number, args in enumerate(examples):
                keys = ("examples", "match" if should_match else "no_match", number)
                example = f"the example {json.dumps(args, ensure_ascii=False):.200}"
                action = Action(self._usual_tool(), args)
                try:
                    matches = self._matches(action, should_match)
                except Undecidable as error:
                    raise MistakeAt(f"{self.name} fails on {example}: {error}", *keys) from None
                if matches != should_match:
                    verb = "does not match" if should_match else "matches"
                    raise MistakeAt(f"{self.name} {verb} {example}", *keys)
        return self

    def _usual_tool(self) -> str:
        """A tool that the rule is about, for its examples. It is empty if there is none."""
        if not (self.command or self.preset):
            return self.tool[0] if self.tool else ""
        known = ("Bash", *sorted(SHELL_TOOLS), *(() if self.command else PATH_ARGS))
        globs = [each.lower() for each in self.tool or ("*",)]
        return next((name for name in known if any(fnmatchcase(name.lower(), each) for each in globs)), "")

    def _matches(self, action: Action, should_match: bool) -> bool:
        if self.then != "allow":
            return self.conditions.apply_to(action)
        if self.conditions.allowed_parts(action) == action.parts:
            return True
        if should_match:
            # This raises if the expression failed, which says more than "does not match".
            self.conditions.apply_to(action)
        return False


def _names_differ(rules: tuple[Rule, ...]) -> tuple[Rule, ...]:
    for name, count in Counter(rule.name for rule in rules).items():
        if count > 1:
            second = [number for number, rule in enumerate(rules) if rule.name == name][1]
            raise MistakeAt(f"{count} rules are named {name}; give each a name of its own", second, "name")
    return rules


class IndexedRules(tuple[Rule, ...]):
    """The index is kept with the rules, so that a copy of a policy with other rules cannot inherit it."""

    @cached_property
    def _index(self) -> RuleIndex:
        return RuleIndex([(rule.then, rule.conditions) for rule in self])

    def candidates(self, action: Action) -> list[Rule]:
        return [self[position] for position in self._index.positions(action)]


Rules = Annotated[
    tuple[Rule, ...], Field(max_length=MAX_RULES), AfterValidator(_names_differ), AfterValidator(IndexedRules)
]

"""CEL expressions over an action. An expression that fails gives an error, and never a value."""

import re
from functools import cache, cached_property
from typing import Any

from cel_expr_python import cel

from engine.details.terraform import COUNTS, Plan, read_plan
from hitl.shared.phrases import unknown

MAX_EXPRESSION_CHARACTERS = 2000
_MAX_ERROR_CHARACTERS = 200
_INTEGERS = range(-(2**63), 2**63)
_UNREADABLE_CHARACTER = re.compile("[\0\ud800-\udfff]")
_ERROR_PREFIX = re.compile(r"^[A-Z_]+: (ERROR: <input>:\d+:(?P<column>\d+): )?")
_STRING = re.compile(r"""(["'])(?:(?!\1)[^\\]|\\.)*\1""")
_PLAN = re.compile(r"(?<![\w.])plan\b(?:\.(\w+)\b(?!\())?")
_MISSING_KEY = re.compile(r'Key not found in map : "?(?P<key>.*?)"?')
# Any other error may quote an argument, and a secret that has lost its name would get past the masks.
_QUOTES_NOTHING = re.compile(
    r"No matching overloads found : .*|cannot convert \w+ to \w+|String to \w+ conversion failed"
    r"|Type conversion error from '\w+' to '\w+'|(divide|modulus) by zero|\w+ overflow"
    r"|Applying SELECT to non-message type|Iteration budget exceeded"
    r"|invalid regular expression(?=:)|Index error(?=:)"
)


class ExpressionError(Exception):
    pass


@cache
def _environment() -> cel.Env:
    text = cel.Type.STRING
    return cel.NewEnv(
        variables={
            "tool": text,
            "args": cel.Type.Map(text, cel.Type.DYN),
            "caller": text,
            "requested_by": text,
            "plan": cel.Type.Map(text, cel.Type.INT),
        }
    )


class Variables:
    """What expressions can read. It is converted once, and only if a rule has an expression."""

    def __init__(
        self, tool: str, args: dict[str, Any], caller: str, requested_by: str, plan: str | None = None
    ) -> None:
        self._plan_text = plan
        self._values = {"tool": tool, "args": args, "caller": caller, "requested_by": requested_by}

    @cached_property
    def _problem(self) -> str | None:
        """CEL would cut text at a NUL, and so judge something other than what runs."""
        pending: list[Any] = [self._values]
        while pending:
            value = pending.pop()
            if isinstance(value, dict):
                pending += [*value, *value.values()]
            elif isinstance(value, list):
                pending += value
            elif isinstance(value, str) and _UNREADABLE_CHARACTER.search(value):
                return "the arguments hold a NUL or an unpaired surrogate"
            elif isinstance(value, int) and value not in _INTEGERS:
                return "the arguments hold an integer of more than 64 bits"
        return None

    @cached_property
    def activation(self) -> cel.Activation:
        if self._problem:
            raise ExpressionError(self._problem)
        return _environment().Activation(data=self._values)

    @cached_property
    def plan(self) -> Plan:
        if self._plan_text is None:
            return Plan((), None, "the request has no details in the format terraform")
        return read_plan(self._plan_text)

    @cached_property
    def activation_with_plan(self) -> cel.Activation:
        """Without counts `plan` has no value, so that reading it fails, even inside `has()`."""
        if self._problem or self.plan.counts is None:
            return self.activation
        return _environment().Activation(data={**self._values, "plan": self.plan.counts})


class Expression:
    def __init__(self, source: str) -> None:
        """Raises ValueError for a syntax error, or a variable or function that does not exist."""
        if len(source) > MAX_EXPRESSION_CHARACTERS:
            raise ValueError(f"is over the limit of {MAX_EXPRESSION_CHARACTERS:,} characters")
        try:
            self._program = _environment().compile(source)
        except RuntimeError as error:
            problem = _first_line(str(error)).removesuffix(" (in container '')")
            if "undeclared reference" in problem:
                problem += "; an expression can read tool, args, caller, requested_by and plan"
            raise ValueError(problem) from None
        self.source = source
        counts = _PLAN.findall(_STRING.sub("", source))
        if misspelt := next((name for name in counts if name and name not in COUNTS), None):
            raise ValueError(unknown("count of a plan", misspelt, COUNTS))
        # A plan is read only for an expression that names it.
        self._reads_plan = bool(counts)

    def __reduce__(self) -> tuple[type["Expression"], tuple[str]]:
        """A compiled program cannot be pickled, so another process compiles the source again."""
        return Expression, (self.source,)

    @property
    def may_be_boolean(self) -> bool:
        return self._program.return_type() in (cel.Type.BOOL, cel.Type.DYN)

    @property
    def may_be_number(self) -> bool:
        return self._program.return_type() in (cel.Type.INT, cel.Type.UINT, cel.Type.DOUBLE, cel.Type.DYN)

    def boolean(self, variables: Variables) -> bool:
        return bool(self._evaluate(variables, "true or false", cel.Type.BOOL))

    def number(self, variables: Variables) -> float:
        return float(self._evaluate(variables, "a number", cel.Type.INT, cel.Type.UINT, cel.Type.DOUBLE))

    def _evaluate(self, variables: Variables, expected: str, *types: cel.Type) -> Any:
        try:
            result = self._program.eval(
                variables.activation_with_plan if self._reads_plan else variables.activation
            )
        except RuntimeError as error:
            raise ExpressionError(self._without_values(str(error))) from None
        # The library returns errors as values, and every result object is truthy.
        if result.type() == cel.Type.ERROR:
            if self._reads_plan and variables.plan.problem:
                raise ExpressionError(f"the plan cannot be counted, because {variables.plan.problem}")
            raise ExpressionError(self._without_values(str(result.value())))
        if result.type() not in types:
            raise ExpressionError(f"the result is not {expected}")
        return result.value()

    def _without_values(self, error: str) -> str:
        line = _first_line(error)
        if missing := _MISSING_KEY.fullmatch(line):
            is_written_in_the_rule = missing["key"] in re.findall(r"[\w-]+", self.source)
            return line if is_written_in_the_rule else "Key not found in map"
        return known[0] if (known := _QUOTES_NOTHING.match(line)) else "the expression failed"


def _first_line(message: str) -> str:
    line = re.sub(r" \[[A-Z_]+\]$", "", message.partition("\n")[0])
    line = _ERROR_PREFIX.sub(lambda found: f"column {found['column']}: " if found["column"] else "", line)
    return line if len(line) <= _MAX_ERROR_CHARACTERS else "the expression failed"

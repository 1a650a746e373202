"""Validates a call to a LangChain tool as the tool itself would, without running it."""

from collections.abc import Collection
from typing import Any

from langchain_core.tools import BaseTool, Tool
from langchain_core.tools.base import FILTERED_ARGS
from langchain_core.utils.function_calling import convert_to_openai_tool

from hitl.adapters.arguments import Arguments, InvalidArguments, Values, bad_edit_text, validate_by_schema


class ValidatedCall:
    """Raises InvalidArguments. `injected` names what the framework added, which is not shown."""

    def __init__(
        self, tool: BaseTool | None, args: Values, call_id: str | None, injected: Collection[str] = ()
    ) -> None:
        self._tool = tool
        self._args = args
        self._call_id = call_id
        self._injected = injected
        self._injected_values: Values = {}
        self.arguments = Arguments(self._validate)

    def is_repeatable(self) -> bool:
        """False if a default is new at each validation, such as a random id or the time."""
        return Arguments(self._validate).shown == self.arguments.shown

    def tool_to_run(self, approved: Values) -> BaseTool | None:
        """A copy of the tool that skips validation, and runs with the objects that were approved."""
        values = self._injected_values | self.arguments.as_approved(approved)
        if self._tool is None:
            return None
        copy = self._tool.model_copy()
        # The original's methods do the work, so that a tool with state of its own keeps it.
        vars(copy).update(_parse_input=lambda *_: values, _run=self._tool._run, _arun=self._tool._arun)
        return copy

    def input_for(self, approved: Values) -> Values:
        """The input that the tool itself validates to what was approved."""
        edits = self.arguments.edits_in(approved)
        values = self.arguments.as_approved(approved)
        if self._json_schema():
            return self._args | values
        if Arguments(lambda _: self._validate(edits)).shown != approved:
            raise InvalidArguments(bad_edit_text(edits, "Validation would change other arguments too."))
        return self._args | edits

    def _validate(self, edits: Values) -> Values:
        if self._tool is None:
            return self._args | edits
        parsed = self._tool._parse_input(self._args | edits, self._call_id)
        assert isinstance(parsed, dict)
        # LangChain also filters by name, which would hide an ordinary argument called `callbacks`.
        visible = {*self._tool._filter_injected_args(parsed), *FILTERED_ARGS}.difference(self._injected)
        self._injected_values = {name: value for name, value in parsed.items() if name not in visible}
        values = {name: value for name, value in parsed.items() if name in visible}
        schema = self._json_schema()
        return validate_by_schema(schema, values) if schema else values

    def _json_schema(self) -> dict[str, Any] | None:
        """The schema of a tool that LangChain does not validate. A plain `Tool` takes any one text."""
        tool = self._tool
        if tool is None:
            return None
        if isinstance(tool.args_schema, dict):
            return tool.args_schema
        if tool.args_schema is None and not isinstance(tool, Tool):
            return dict(convert_to_openai_tool(tool)["function"]["parameters"])
        return None

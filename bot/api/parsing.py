"""Parses API bodies, and defines the field types that requests and tasks share."""

from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, Field, ValidationError
from pydantic_core import from_json

from engine.errors import Refusal
from engine.validation import MAX_DEPTH, StrictModel, check_depth, explain
from hitl.shared.constants import MAX_DURATION, Code

MAX_TITLE = 500

MAX_COMMENT = 10_000


def _printable(text: str) -> str:
    if not text.isprintable():
        raise ValueError("holds a control character")
    return text


# Only for /openapi.json.
DURATION: Any = Annotated[
    Annotated[float, Field(gt=0, le=MAX_DURATION)] | str, Field(description="Seconds, or text such as 1h30m.")
]
Identifier = Annotated[str, Field(min_length=1, max_length=500), AfterValidator(_printable)]
Comment = Annotated[str, Field(max_length=MAX_COMMENT)]
JsonObject = Annotated[dict[str, Any], AfterValidator(check_depth)]

B = TypeVar("B", bound=StrictModel)


def parse(model: type[B], raw: bytes) -> B:
    """A field that is null counts as left out."""
    try:
        # Windows tools put a byte order mark before UTF-8.
        given = from_json(raw.removeprefix(b"\xef\xbb\xbf"), allow_inf_nan=False) if raw else {}
    except ValueError as error:
        if "recursion" in str(error):
            raise Refusal(
                Code.INVALID, f"args: is nested too deeply; the limit is {MAX_DEPTH} levels"
            ) from None
        raise Refusal(Code.INVALID, f"the body is not JSON in UTF-8: {error}") from None
    if isinstance(given, dict):
        given = {name: value for name, value in given.items() if value is not None}
    try:
        return model.model_validate(given)
    except ValidationError as error:
        raise Refusal(Code.INVALID, explain(error)) from None

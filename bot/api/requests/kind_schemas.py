"""The parts of a request that depend on its kind: facts, options, a form's schema, editable args."""

import difflib
import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, StrictBool, ValidationError

from engine.content import forms
from engine.content.kinds import KINDS
from engine.content.model import Choice
from engine.content.options import REPORT
from engine.risk.triggers import Facts, known_facts
from engine.validation import StrictModel, explain, listed, not_blank
from hitl.shared.masking import mask
from hitl.shared.phrases import unknown
from hitl.shared.safe_text import safe

MAX_FIELDS = 20
MAX_ANOMALIES = 20
_MAX_ID_BYTES = 40
_TYPES: dict[str, forms.FieldType] = {
    "string": "text",
    "number": "number",
    "integer": "integer",
    "boolean": "boolean",
}

Label = Annotated[str, Field(max_length=75), AfterValidator(not_blank)]
Notes = Annotated[list[Annotated[str, Field(max_length=500)]], Field(max_length=10), BeforeValidator(listed)]
Bound = Annotated[float, Field(allow_inf_nan=False)] | None


class OptionBody(StrictModel):
    label: Label
    id: Annotated[str, Field(pattern=r"^[A-Za-z0-9_.-]{1,40}$")] | None = None
    description: str = Field("", max_length=1000)
    pros: Notes = Field(default_factory=list)
    cons: Notes = Field(default_factory=list)
    recommended: StrictBool = False


Options = Annotated[
    list[
        Annotated[
            OptionBody,
            BeforeValidator(
                lambda given: {"label": given} if isinstance(given, str) else given,
                json_schema_input_type=OptionBody | Label,
            ),
        ]
    ],
    Field(min_length=2, max_length=25),
]


def choices_of(options: list[OptionBody]) -> tuple[Choice, ...]:
    names = [_snake_case(mask(each.label)) for each in options]
    # Labels such as C++ and C# differ only in what an id leaves out.
    ids = [
        name if name and names.count(name) == 1 else f"{name[:9] or 'option'}_{n}"
        for n, name in enumerate(names, 1)
    ]
    choices = tuple(
        Choice(
            each.id or id, each.label, each.description, tuple(each.pros), tuple(each.cons), each.recommended
        )
        for id, each in zip(ids, options, strict=True)
    )
    for name in ("label", "id"):
        values = [getattr(choice, name).strip() for choice in choices]
        if repeated := next((value for value in values if values.count(value) > 1), None):
            raise ValueError(f"options: two have the {name} {repeated!r}; give each its own")
    if any(mask(choice.id) != choice.id for choice in choices):
        raise ValueError("options: an id looks like a secret, and ids cannot be masked")
    if sum(choice.recommended for choice in choices) > 1:
        raise ValueError("options: only one can be recommended")
    return choices


def _snake_case(label: str) -> str:
    return "_".join(re.findall(r"\w+", label.lower())).encode()[:_MAX_ID_BYTES].decode(errors="ignore")


class Property(StrictModel):
    """Any keyword that is not here would go unchecked, and so is refused."""

    type: Literal["string", "number", "integer", "boolean"] | None = None
    title: Annotated[str, Field(max_length=150), AfterValidator(not_blank)] | None = None
    description: str = Field("", max_length=500)
    enum: Annotated[list[StrictBool | Label | int | float], Field(min_length=1, max_length=100)] | None = None
    format: Literal["date"] | None = None
    default: forms.Scalar | None = None
    minimum: Bound = None
    maximum: Bound = None
    minLength: int | None = Field(None, ge=0, le=forms.MAX_TEXT)
    maxLength: int | None = Field(None, ge=1, le=10**9)


class Schema(StrictModel):
    dialect: Any = Field(None, alias="$schema", description="Ignored.")
    type: Literal["object"] = "object"
    title: str = ""
    description: str = Field("", max_length=10_000)
    properties: dict[Label, Property] = Field(min_length=1, max_length=MAX_FIELDS)
    required: list[str] = Field(default_factory=list)
    additionalProperties: Literal[False] = False


def form_of(schema: Schema) -> tuple[forms.Field, ...]:
    for name in set(schema.required) - schema.properties.keys():
        raise ValueError(f"schema.required: {unknown('property', name, schema.properties)}")
    return tuple(_field(name, each, name in schema.required) for name, each in schema.properties.items())


def _field(name: str, given: Property, required: bool) -> forms.Field:
    if not (given.enum or given.type):
        raise ValueError(f"schema.properties.{name}: needs a type or an enum")
    type: forms.FieldType = "enum" if given.enum else "date" if given.format else _TYPES[str(given.type)]
    minimum, maximum = (
        (given.minLength, given.maxLength) if type == "text" else (given.minimum, given.maximum)
    )
    if minimum is not None and maximum is not None and minimum > maximum:
        raise ValueError(f"schema.properties.{name}: no value fits between its bounds")
    field = forms.Field(
        name,
        given.title or name,
        type,
        required,
        given.description,
        None,
        tuple(given.enum or ()),
        minimum,
        maximum,
    )
    default = given.default
    # A default is put before people and comes back as their answer, so it cannot be masked or cut.
    if default is None or (isinstance(default, str) and (safe(default) != default or len(default) > 1000)):
        return field
    try:
        return forms.Field(**vars(field) | {"initial": forms.typed(field, default)})
    except ValueError as error:
        raise ValueError(f"schema.properties.{name}.default: {error}") from None


def editable_of(names: list[str], args: dict[str, Any], kind: str) -> tuple[str, ...]:
    if names and not KINDS[kind].approves:
        raise ValueError(f"editable: the kind {kind} has no Approve, so there is nothing to edit for")
    for name in names:
        if name not in args:
            raise ValueError(f"editable: {unknown('arg', name, list(args)[:MAX_FIELDS])}")
        if args[name] is None or not name.strip():
            raise ValueError(f"editable: {name!r} needs a name, and a value whose type an edit must keep")
    return tuple(dict.fromkeys(names))


def read_facts(kind: str, facts: dict[str, Any], is_check: bool) -> Facts | None:
    """The facts that triggers read, if the kind can be approved."""
    _check_listed_values(kind, facts, "facts")
    if not KINDS[kind].approves:
        return None
    known = known_facts(kind)
    unknown_names = [name for name in facts if name not in known]
    for name in unknown_names[:100]:
        if is_check or difflib.get_close_matches(name[:80].lower(), known, cutoff=0.85):
            raise ValueError(f"facts: {unknown('fact', name, known)}")
    if is_check and all(facts.get(name) is None for name in Facts.model_fields.keys() - {"in_scope_paths"}):
        raise ValueError(f"facts: a check needs at least one of {', '.join(Facts.model_fields)}")
    try:
        return Facts.model_validate(facts)
    except ValidationError as error:
        raise ValueError(f"facts: {explain(error)}") from None


def _check_listed_values(kind: str, facts: dict[str, Any], where: str) -> None:
    for fact in KINDS[kind].facts:
        allowed = [value for value, _ in fact.suggests]
        if allowed and facts.get(fact.name) not in (None, *allowed):
            raise ValueError(f"{where}: {unknown(fact.name, facts[fact.name], allowed)}")
    if kind == "anomaly" and REPORT in facts:
        items = facts[REPORT]
        if where != "facts" or not (isinstance(items, list) and 1 <= len(items) <= MAX_ANOMALIES):
            raise ValueError(f"{where}.{REPORT}: must be a flat list of 1 to {MAX_ANOMALIES} anomalies")
        for number, item in enumerate(items):
            if not (item and isinstance(item, dict)):
                raise ValueError(f"{where}.{REPORT}.{number}: must be an object with an anomaly's facts")
            _check_listed_values(kind, item, f"{where}.{REPORT}.{number}")

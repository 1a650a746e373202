"""Where a policy's notifications go, as written under `notify` in hitl.yaml."""

import hashlib
import re
from typing import Annotated, Any, Literal, Self, get_args
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from engine.validation import StrictModel, listed
from hitl.shared.phrases import unknown

EventName = Literal["asked", "escalated", "stuck", "no_progress", "timed_out", "ended"]
EVENTS: tuple[EventName, ...] = get_args(EventName)
_ADDRESS = re.compile(r"[\w+'%=&-]+(?:\.[\w+'%=&-]+)*@[\w-]+(?:\.[\w-]+)*", re.ASCII)
_FORMS = "write {webhook: URL, secret_env: NAME} or {email: [ADDRESS]}"


def _url(text: str) -> str:
    """A URL may hold a secret, so no error repeats it."""
    text = text.strip()
    try:
        parts = urlsplit(text)
        is_valid = (
            parts.scheme in ("http", "https") and parts.port != 0 and (parts.hostname or "").encode("idna")
        )
    except ValueError:
        is_valid = False
    if not (is_valid and text.isprintable() and " " not in text):
        raise ValueError("is not a URL such as https://example.com/hooks/hitl")
    if "${" in text:
        raise ValueError("holds ${...}, but variables are not expanded; write the URL itself")
    return text


def _variable(text: str) -> str:
    if text.startswith("whsec_") or not (text.isascii() and text.isidentifier()):
        raise ValueError("must be the name of the environment variable that holds the secret, with no $")
    return text


def address(text: str) -> str:
    text = text.strip()
    if len(text) > 254 or not _ADDRESS.fullmatch(text):
        raise ValueError(f"{text!r:.80} is not an address such as ops@example.com; write several as [a, b]")
    return text


def _non_empty_list(value: Any) -> Any:
    if not value:
        raise ValueError("is empty; fill it in, or remove it")
    return listed(value)


def _event(name: Any) -> Any:
    if name not in EVENTS:
        raise ValueError(unknown("event", name, EVENTS))
    return name


class Destination(StrictModel):
    webhook: Annotated[str, AfterValidator(_url)] = Field("", repr=False)
    secret_env: Annotated[str, AfterValidator(_variable)] = ""
    email: Annotated[
        tuple[Annotated[str, AfterValidator(address)], ...], BeforeValidator(_non_empty_list)
    ] = ()
    events: Annotated[
        tuple[Annotated[EventName, BeforeValidator(_event)], ...], BeforeValidator(_non_empty_list)
    ] = EVENTS

    @model_validator(mode="before")
    @classmethod
    def _catch_likely_mistakes(cls, given: Any) -> Any:
        if isinstance(given, cls):
            return given
        if not isinstance(given, dict) or any("://" in str(key) for key in given):
            raise ValueError(_FORMS)
        # YAML 1.1 reads a bare `on` as true.
        if "on" in given or True in given:
            raise ValueError("the key is `events`, not `on`")
        if "secret" in given:
            raise ValueError("keep the secret in the environment or .env, and give its name as `secret_env`")
        return given

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if bool(self.webhook) == bool(self.email) or (self.email and self.secret_env):
            raise ValueError(f"{_FORMS}, each as an item of its own")
        if self.webhook and not self.secret_env:
            raise ValueError("a webhook needs `secret_env`, the name of the variable that holds its secret")
        return self

    @property
    def fingerprint(self) -> str:
        """Stands for the URL wherever that would be stored or shown."""
        return hashlib.sha256(self.webhook.encode()).hexdigest()[:12]


def _items(value: Any) -> Any:
    if value is None or value == "":
        raise ValueError(f"is empty; {_FORMS}, or remove it")
    return [value] if isinstance(value, dict | str) else value


def _no_webhook_twice(destinations: tuple[Destination, ...]) -> tuple[Destination, ...]:
    urls = [each.webhook for each in destinations if each.webhook]
    if len(set(urls)) < len(urls):
        raise ValueError("has the same webhook twice; list all its events in one item")
    return destinations


Destinations = Annotated[tuple[Destination, ...], BeforeValidator(_items), AfterValidator(_no_webhook_twice)]

"""What each handler says about itself, for `/openapi.json`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from pydantic import BaseModel

H = TypeVar("H", bound=Callable[..., Any])


@dataclass(frozen=True)
class operation:
    """A decorator that leaves the handler as it is."""

    summary: str
    # A type that pydantic can describe; `str` is plain text, and `bytes` a file.
    answer: Any
    body: type[BaseModel] | None = None
    query: Sequence[Literal["wait", "nonce", "questions_after", "status", "cursor", "name", "sha256"]] = ()
    # It answers 201 when it has made something.
    creates: bool = False
    token: Literal["token", "redeem", "metrics"] | None = "token"
    # Besides those that follow from its token, body and path.
    errors: Sequence[int] = ()
    # Its body is a file's bytes.
    takes_a_file: bool = False

    def __call__(self, handler: H) -> H:
        vars(handler)["operation"] = self
        return handler

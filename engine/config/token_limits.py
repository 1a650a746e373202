"""`token_limits` in hitl.yaml: what all the tokens of one name may do between them."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from engine.config.policy import valid_name
from engine.validation import StrictModel

Holding = Literal["open_requests", "running_tasks"]
Cap = Literal[Holding, "calls_per_second"]
_Most = Annotated[int, Field(ge=1, le=10**9)]


class Quota(StrictModel):
    open_requests: _Most = 50_000
    running_tasks: _Most = 20_000
    calls_per_second: _Most = 10_000


class Quotas(Quota):
    by_name: dict[Annotated[str, AfterValidator(valid_name)], Quota] = Field(default_factory=dict)

    def most(self, cap: Cap, name: str) -> int:
        """What an override leaves out is as it is for every other name."""
        own = self.by_name.get(name)
        most: int = getattr(own if own and cap in own.model_fields_set else self, cap)
        return most

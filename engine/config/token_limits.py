"""`token_limits` in hitl.yaml: what all the tokens of one name may do between them."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from engine.config.names import valid_name
from engine.validation import StrictModel

ConcurrencyCap = Literal["open_requests", "running_tasks"]
Cap = Literal[ConcurrencyCap, "calls_per_second"]
_Limit = Annotated[int, Field(ge=1, le=10**9)]


class Quota(StrictModel):
    open_requests: _Limit = 50_000
    running_tasks: _Limit = 20_000
    calls_per_second: _Limit = 10_000


class Quotas(Quota):
    by_name: dict[Annotated[str, AfterValidator(valid_name)], Quota] = Field(default_factory=dict)

    def limit(self, cap: Cap, name: str) -> int:
        """Returns the limit for a token name: its override if there is one, or else the default."""
        own = self.by_name.get(name)
        limit: int = getattr(own if own and cap in own.model_fields_set else self, cap)
        return limit

"""The whole of hitl.yaml."""

from typing import Annotated

from pydantic import AfterValidator, Field

from engine.config.audit import AuditRules
from engine.config.notify import Destination
from engine.config.policy import EVERYONE_IN_CHANNEL, People, Policy, valid_name
from engine.config.token_limits import Quotas
from engine.validation import StrictModel


def _named(people: tuple[str, ...]) -> tuple[str, ...]:
    if EVERYONE_IN_CHANNEL in people:
        raise ValueError("auditors have no channel; name them by member id, email or @group")
    return people


# People who see everything and decide nothing.
Auditors = Annotated[People, AfterValidator(_named)]


class Config(StrictModel):
    enabled: bool = True
    policies: dict[Annotated[str, AfterValidator(valid_name)], Policy] = Field(min_length=1)
    auditors: Auditors = ()
    audit: AuditRules = AuditRules()
    token_limits: Quotas = Quotas()

    @property
    def destinations(self) -> list[Destination]:
        return [each for policy in self.policies.values() for each in policy.notify]

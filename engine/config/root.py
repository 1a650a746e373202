"""The whole of hitl.yaml."""

from typing import Annotated

from pydantic import AfterValidator, Field

from engine.auditors import Auditors
from engine.config.audit import AuditRules
from engine.config.notify import Destination
from engine.config.policy import Policy, valid_name
from engine.config.token_limits import Quotas
from engine.validation import KnownKeys


class Config(KnownKeys):
    enabled: bool = True
    policies: dict[Annotated[str, AfterValidator(valid_name)], Policy] = Field(min_length=1)
    auditors: Auditors = ()
    audit: AuditRules = AuditRules()
    token_limits: Quotas = Quotas()

    @property
    def destinations(self) -> list[Destination]:
        return [each for policy in self.policies.values() for each in policy.notify]

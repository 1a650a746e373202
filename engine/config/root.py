"""The whole of hitl.yaml."""

import json
from functools import cached_property
from typing import Annotated, Self

from pydantic import AfterValidator, Field, ValidationError, model_validator
from pydantic_core import InitErrorDetails

from engine.config.aliases import Aliases
from engine.config.audit import AuditRules
from engine.config.names import valid_name
from engine.config.notify import Destination
from engine.config.policy import EVERYONE_IN_CHANNEL, People, Policy
from engine.config.token_limits import Quotas
from engine.encoding import sha256
from engine.validation import StrictModel
from hitl.shared.phrases import unknown


def _named(people: tuple[str, ...]) -> tuple[str, ...]:
    if EVERYONE_IN_CHANNEL in people:
        raise ValueError("auditors have no channel; name them by member id, email or @group")
    return people


# People who see everything and decide nothing.
Auditors = Annotated[People, AfterValidator(_named)]


class Config(StrictModel):
    enabled: bool = True
    policies: dict[Annotated[str, AfterValidator(valid_name)], Policy] = Field(min_length=1)
    # The loader adds its files' policies to those above. Where a policy is written is no part of the version.
    policy_folder: str | None = Field(None, exclude=True)
    aliases: Aliases = Field(default_factory=dict)
    auditors: Auditors = ()
    audit: AuditRules = AuditRules()
    token_limits: Quotas = Quotas()

    @model_validator(mode="after")
    def _rules_route_to_known_policies(self) -> Self:
        mistakes: list[InitErrorDetails] = [
            {
                "type": "value_error",
                "loc": ("policies", name, "rules", number, "policy"),
                "input": rule.policy,
                "ctx": {"error": unknown("policy", rule.policy, self.policies)},
            }
            for name, policy in self.policies.items()
            for number, rule in enumerate(policy.rules)
            if rule.policy and rule.policy not in self.policies
        ]
        if mistakes:
            raise ValidationError.from_exception_data("Config", mistakes)
        return self

    @cached_property
    def version(self) -> str:
        """The same for the same settings, however the file is laid out and on whichever server."""
        return sha256(json.dumps(self.model_dump(mode="json"), sort_keys=True))[:12]

    @property
    def destinations(self) -> list[Destination]:
        return [each for policy in self.policies.values() for each in policy.notify]

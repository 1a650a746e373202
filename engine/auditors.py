"""`auditors` in hitl.yaml: people who see everything and decide nothing."""

from typing import Annotated

from pydantic import AfterValidator

from engine.config.policy import EVERYONE_IN_CHANNEL, People


def _named(people: tuple[str, ...]) -> tuple[str, ...]:
    if EVERYONE_IN_CHANNEL in people:
        raise ValueError("auditors have no channel; name them by member id, email or @group")
    return people


Auditors = Annotated[People, AfterValidator(_named)]

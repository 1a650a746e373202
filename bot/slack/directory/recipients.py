"""The check before a card goes by DM, as a group's members are called before they have been looked up."""

from collections.abc import Iterable

from bot.services.shared.people import People
from bot.slack.client.web_api import SlackError
from engine.config.policy import USER_ID

# A DM gives no right, so an older answer will do than for a decision.
_GOOD_FOR_SECONDS = 600


async def check_recipient(people: People, policies: Iterable[str], to: str, now: float) -> None:
    """Raises as a post would: for a while if Slack does not answer, and for good if the answer is no."""
    if not USER_ID.fullmatch(to):
        return
    is_answered = await people.check_patiently(to, since=now - _GOOD_FOR_SECONDS)
    rosters = [people.roster(name) for name in policies]
    if all(to in roster.excluded for roster in rosters):
        raise SlackError("users.info", "not_a_full_member")
    if not (is_answered or any(roster.is_confirmed(to, now) for roster in rosters)):
        raise SlackError("users.info", "no_answer")


async def may_be_told(people: People, policies: Iterable[str], to: str, now: float) -> bool:
    """For a DM that is simply left out if the answer is no."""
    try:
        await check_recipient(people, policies, to, now)
    except SlackError as failure:
        if failure.transient:
            raise
        return False
    return True

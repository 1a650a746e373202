"""Asking Slack whether the person named on the command line exists."""

import asyncio

from bot.config.settings import Settings
from bot.errors import OperatorError
from bot.slack.client.web_api import SlackApi, SlackError
from bot.slack.directory.lookup import Lookup, Unknown
from hitl.cli.output import tell

_TIMEOUT_SECONDS = 5


def check_person(settings: Settings, option: str, person: str) -> None:
    """Only warns if Slack is unreachable, because during an outage people need tokens to decide."""
    if not settings.slack_bot_token:
        tell(f"warning: {person} was not looked up, because SLACK_BOT_TOKEN is not set")
        return
    try:
        asyncio.run(_look_up(settings, person))
    except Unknown:
        raise OperatorError(
            f"{option}: {person} is not an active member of the Slack workspace, so no token was made; "
            "copy the member id from the menu of the person's profile"
        ) from None
    except (SlackError, TimeoutError) as failure:
        tell(f"warning: Slack could not be asked about {person} ({str(failure) or 'no answer'})")


async def _look_up(settings: Settings, person: str) -> None:
    async with SlackApi(settings) as slack_api, asyncio.timeout(_TIMEOUT_SECONDS):
        await Lookup(slack_api, slack_api.identity).person(person)

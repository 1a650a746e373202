"""Builds the slack-bolt app, whose listeners only delegate to the handlers."""

import logging
import os
import re
from collections.abc import Awaitable, Callable

from slack_bolt.async_app import AsyncAck, AsyncApp
from slack_bolt.authorization import AuthorizeResult

from blocks import questions
from blocks.buttons import QUESTION_ACTION
from blocks.modals import CALLBACK_ID
from bot.services.shared.people import People
from bot.slack.client.web_api import Identity, Json, SlackApi
from bot.slack.directory.events import DirectoryEvents
from bot.slack.listeners.app_home import AppHome
from bot.slack.listeners.clicks import Clicks
from bot.slack.listeners.messages import Replies
from bot.slack.listeners.questions import QuestionControls
from bot.slack.listeners.slash_command import SlashCommand
from bot.slack.listeners.view_submissions import Submissions
from bot.slack.manifest import DIRECTORY_EVENTS

_ANY = re.compile("")


def build_bolt_app(
    slack_api: SlackApi,
    identity: Identity,
    signing_secret: str,
    people: People,
    directory_events: DirectoryEvents,
    clicks: Clicks,
    submissions: Submissions,
    replies: Replies,
    slash_command: SlashCommand,
    app_home: AppHome,
    question_controls: QuestionControls,
) -> AsyncApp:
    # With these set, Bolt turns to OAuth and drops our token.
    for name in ("SLACK_CLIENT_ID", "SLACK_CLIENT_SECRET"):
        os.environ.pop(name, None)

    async def authorize() -> AuthorizeResult:
        return AuthorizeResult(
            enterprise_id=identity.enterprise_id,
            team_id=identity.team_id,
            bot_user_id=identity.user_id,
            bot_id=identity.bot_id,
            bot_token=slack_api.client.token,
        )

    app = AsyncApp(
        name="hitl",
        logger=logging.getLogger("slack_bolt"),
        client=slack_api.client,
        authorize=authorize,
        signing_secret=signing_secret,
        # The acknowledgement goes out when the listener returns, which is after the commit.
        process_before_response=True,
        # Bolt would drop the deletion of a card as the bot's own event. The listener skips its messages.
        ignoring_self_events_enabled=False,
    )

    @app.use
    async def check_who_acts(body: Json, next: Callable[[], Awaitable[None]]) -> None:
        if person := _who_acts(body):
            await people.check([person])
        await next()

    # Bolt takes the first listener that matches.
    @app.action(re.compile(f"^{QUESTION_ACTION}:"))
    async def click_about_a_question(ack: AsyncAck, body: Json) -> None:
        await question_controls.on_click(body)
        await ack()

    @app.view(questions.CALLBACK_ID)
    async def submit_a_question(ack: AsyncAck, body: Json) -> None:
        await ack(**await question_controls.on_submit(body))

    @app.action(_ANY)
    async def click(ack: AsyncAck, body: Json) -> None:
        await clicks.on_click(body)
        await ack()

    @app.view(CALLBACK_ID)
    async def submit(ack: AsyncAck, body: Json) -> None:
        await ack(**await submissions.on_submit(body))

    @app.command(_ANY)
    async def command(ack: AsyncAck, body: Json) -> None:
        await ack(**await slash_command.on_command(body))

    @app.event("message")
    async def message(event: Json) -> None:
        await replies.on_message(event)

    @app.event("app_home_opened")
    async def home(event: Json) -> None:
        app_home.on_opened(event)

    @app.event(re.compile(f"^({'|'.join(DIRECTORY_EVENTS)})$"))
    async def change_of_people(event: Json) -> None:
        await directory_events.on_event(event)

    return app


def _who_acts(body: Json) -> str | None:
    """Most messages are not for the bot, so an author is checked only once theirs turns out to be."""
    if event := body.get("event"):
        return str(event["user"]) if event["type"] == "app_home_opened" else None
    return body.get("user_id") or (body.get("user") or {}).get("id")

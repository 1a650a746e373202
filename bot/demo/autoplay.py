"""Plays the demo's people, and tells what they see. A step that does not happen is an error."""

from collections.abc import Callable

import click

from bot.demo.cast import ANA, BEN, CAL, CHANNEL, LEE
from bot.problem import Problem
from bot.sandbox import Message, Sandbox

_PATIENCE = 20


async def play(slack: Sandbox) -> None:
    async def sees(where: str, messages: Callable[[], list[Message]], words: str) -> Message:
        try:
            found = await slack.until(
                lambda: [each for each in messages() if words in each.visible_text], _PATIENCE
            )
        except TimeoutError:
            raise Problem(f"the demo expected {words!r} {where}, and it did not come") from None
        line = next(line for line in found[-1].visible_text.splitlines() if words in line)
        click.echo(f"slack | {where}: {line}")
        return found[-1]

    async def in_channel(words: str) -> Message:
        return await sees("in #approvals", lambda: slack.messages(CHANNEL), words)

    async def approves(name: str, user: str, message: Message) -> None:
        click.echo(f"{name:<5} | clicks Approve")
        await slack.click(user, message, "Approve")

    async def ana_replies(text: str, message: Message) -> None:
        click.echo(f"Ana   | replies: {text}")
        await slack.say(ANA, CHANNEL, text, thread_ts=message.ts)

    first = await in_channel("Deploy checkout")
    await approves("Cal", CAL, first)
    await sees("only to Cal", lambda: slack.ephemerals(CAL), "not among")
    await ana_replies("lgtm", first)
    await sees("only to Ana", lambda: slack.ephemerals(ANA), "never approve")
    await ana_replies("Only 10% at first, please.", first)
    await in_channel("Changes requested")
    await approves("Ben", BEN, await in_channel("+ rollout_percent: 10"))
    await in_channel("Result: ")

    await in_channel("Drop the table")
    await in_channel("still needs a decision")
    await approves("Lee", LEE, await sees("in Lee's DM", lambda: slack.dms(LEE), "Escalated to you"))
    await in_channel("drop_table finished")

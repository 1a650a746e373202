"""Simulates the demo's people, and prints what they see. A step that does not happen is an error."""

import asyncio
from collections.abc import Callable
from typing import Any

from bot.demo.sample_workspace import ANA, BEN, CAL, CHANNEL, CODING_CHANNEL, LEE, TASK_CHANNEL, TOUR_CHANNEL
from bot.errors import OperatorError
from bot.sandbox import Message, Sandbox

Output = Callable[[str], None]
# The width of the output column that names the speaker.
SPEAKER_WIDTH = 13
_TIMEOUT_SECONDS = 30
# Each step is text that identifies a card, the button that Ana clicks, and what she enters in its modal.
_TOUR: list[tuple[str, str, dict[str, Any] | None]] = [
    ("billing schema", "Rollback", {"Why roll back?": "Finance still reads that table."}),
    ("gateway integration", "Approve", None),
    ("payment state", "Local, synced", None),
    ("the launch", "Answer", {"Day": "2030-03-01", "Region": "eu"}),
    ("tests fail", "Retry", None),
    ("auth middleware", "Replan", {}),
    ("one batch", "Handle individually", {"1. fetch-rates": "retry", "2. import-ledger": "halt"}),
    ("its budget", "Raise limit", {"New limit": "15"}),
    ("same error", "Different approach", None),
    ("OAuth", "Extend", None),
    ("webhook handler", "Guidance", {"What should it do?": "Verify the body before parsing it."}),
    ("review loop", "Accept as is", None),
]


class People:
    def __init__(self, slack: Sandbox, output: Output, modal_lock: asyncio.Lock) -> None:
        """Scenarios that run together share `modal_lock`, because a person can have only one modal open."""
        self._modal_lock = modal_lock
        self._output = output
        self._slack = slack

    async def release(self) -> None:
        slack = self._slack
        first = await self._wait_in_channel(CHANNEL, "Deploy checkout")
        await self._click(CAL, first, "Approve")
        await self._wait_for_text("only to Cal", lambda: slack.ephemerals(CAL), "not among")
        await self._reply(ANA, first, "lgtm")
        await self._wait_for_text("only to Ana", lambda: slack.ephemerals(ANA), "never approve")
        await self._reply(ANA, first, "Only 10% at first, please.")
        await self._wait_in_channel(CHANNEL, "Changes requested")
        await self._click(BEN, await self._wait_in_channel(CHANNEL, "+ rollout_percent: 10"), "Approve")
        await self._wait_in_channel(CHANNEL, "Result: ")

        await self._wait_in_channel(CHANNEL, "Drop the table")
        await self._wait_in_channel(CHANNEL, "still needs a decision")
        await self._click(
            LEE,
            await self._wait_for_text("in Lee's DM", lambda: slack.dms(LEE), "Escalated to you"),
            "Approve",
        )
        await self._wait_in_channel(CHANNEL, "drop_table finished")

    async def allow_deploys(self) -> None:
        deploy = await self._wait_in_channel(CODING_CHANNEL, "Run `./deploy staging`")
        await self._click(ANA, deploy, "Allow similar", {})

    async def unstick(self) -> None:
        stuck = await self._wait_in_channel(TASK_CHANNEL, "The same error came 3 times")
        status = await self._wait_in_channel(TASK_CHANNEL, "a task of")
        await self._reply(BEN, status, "Keep the public API as it is.")
        await self._reply(ANA, stuck, "Verify the raw body, before parsing it.")
        await self._wait_in_channel(TASK_CHANNEL, "picked up your guidance")
        await self._wait_in_channel(TASK_CHANNEL, "Finished")

    async def tour(self) -> None:
        await self._click(
            ANA, await self._wait_in_channel(TOUR_CHANNEL, "Refund order"), "Edit", {"amount": "60"}
        )
        await self._click(ANA, await self._wait_in_channel(TOUR_CHANNEL, "+ amount: 60.0"), "Approve")
        await self._click(BEN, await self._wait_in_channel(TOUR_CHANNEL, "Approvals: 1 of 2"), "Approve")
        await self._click(ANA, await self._wait_in_channel(TOUR_CHANNEL, "storage contract"), "Approve")
        await self._click(BEN, await self._wait_in_channel(TOUR_CHANNEL, "review: 1 of 2"), "Approve")
        await self._wait_in_channel(TOUR_CHANNEL, "it is your turn")
        contract = await self._wait_in_channel(TOUR_CHANNEL, "finance: 0 of 1")
        await self._click(LEE, contract, "Approve with note", {"Why do you approve?": "It is in the budget."})
        for text, label, values in _TOUR:
            await self._click(ANA, await self._wait_in_channel(TOUR_CHANNEL, text), label, values)

    async def _wait_in_channel(self, channel: str, text: str) -> Message:
        slack = self._slack
        return await self._wait_for_text(
            f"in #{slack.channels[channel].name}", lambda: slack.messages(channel), text
        )

    async def _wait_for_text(self, where: str, messages: Callable[[], list[Message]], text: str) -> Message:
        try:
            found = await self._slack.until(
                lambda: [m for m in messages() if text in m.visible_text], _TIMEOUT_SECONDS
            )
        except TimeoutError:
            raise OperatorError(f"the demo expected {text!r} {where}, and it did not come") from None
        line = next(line for line in found[0].visible_text.splitlines() if text in line)
        self._narrate("Slack", f"{where}: {line}")
        return found[0]

    async def _click(
        self, user: str, message: Message, label: str, values: dict[str, Any] | None = None
    ) -> None:
        slack = self._slack
        self._narrate(
            slack.users[user].name, f"clicks {label}" + (f" and fills in {values}" if values else "")
        )
        if values is None:
            await slack.click(user, message, label)
            return
        async with self._modal_lock:
            await slack.click(user, message, label)
            await slack.until(lambda: slack.modal(user), _TIMEOUT_SECONDS)
            await slack.submit(user, values=values)
            if left_open := slack.modal(user):
                raise OperatorError(
                    f"the demo's answer was refused: {left_open.errors or left_open.visible_text}"
                )

    async def _reply(self, user: str, message: Message, text: str) -> None:
        self._narrate(self._slack.users[user].name, f"replies: {text}")
        await self._slack.say(user, message.channel, text, thread_ts=message.ts)

    def _narrate(self, speaker: str, line: str) -> None:
        self._output(f"{speaker:<{SPEAKER_WIDTH}} | {line}")

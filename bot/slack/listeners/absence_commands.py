"""`/hitl away`, `/hitl back` and `/hitl handover`."""

import re

from blocks import acknowledgements, lists
from blocks.absences import who_is_away
from blocks.kit.elements import Message
from blocks.kit.mrkdwn import mrkdwn
from blocks.viewmodel.absences import BACK, WAS_NOT_AWAY
from bot.services.absence.absence_service import AbsenceService
from bot.services.requests.handover_service import HandoverService
from engine.errors import Refusal
from engine.permissions import Actor
from hitl.shared.absence_words import read_away
from hitl.shared.constants import Code

VERBS = ("away", "back", "handover")
_HANDOVER = re.compile(r"`?(?P<id>\w+)`?\s+(?:to\s+)?(?P<person>.+)", re.DOTALL)


class AbsenceCommands:
    def __init__(self, absences: AbsenceService, handovers: HandoverService) -> None:
        self._absences = absences
        self._handovers = handovers

    async def on_command(self, user: str, verb: str, rest: str, command: str) -> Message:
        try:
            return lists.notice(await self._answer(Actor("user", user, "slack"), verb, rest.strip(), command))
        except Refusal as refusal:
            return lists.notice(acknowledgements.not_recorded(refusal))

    async def _answer(self, actor: Actor, verb: str, rest: str, command: str) -> str:
        if verb == "handover":
            if not (words := _HANDOVER.fullmatch(rest)):
                raise Refusal(Code.INVALID, f"write {command} handover ID @person")
            step = await self._handovers.hand_over(actor, words["id"], words["person"])
            if step.refusal:
                return acknowledgements.refused(step.request, step.refusal)
            return acknowledgements.handed_over(step.request)
        if verb == "back":
            # "back on monday" must not end the absence today.
            if rest:
                raise Refusal(Code.INVALID, f"back takes nothing more; use {command} away until DATE")
            return mrkdwn(BACK if await self._absences.come_back(actor) else WAS_NOT_AWAY)
        if not rest:
            return who_is_away(await self._absences.visible_to(actor), command)
        departure = await self._absences.go_away(actor, *read_away(rest))
        return f"{mrkdwn(departure.summary)}\n`{command} back` ends it early."

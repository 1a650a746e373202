"""`/v1/away`, `/v1/back` and `/v1/requests/{id}/handover`, which take a person's token."""

from collections.abc import Sequence
from typing import Annotated

from aiohttp import web
from pydantic import Field
from typing_extensions import TypedDict

from bot.api.middleware import Guard, json_response, read_body, refusal_response
from bot.api.openapi.decorator import operation
from bot.api.parsing import parse
from bot.services.absence.absence_service import AbsenceService
from bot.services.requests.handover_service import HandoverService
from engine.absence.model import Absence
from engine.encoding import timestamp
from engine.validation import StrictModel
from storage.tokens import Token

_Words = Annotated[str, Field(min_length=1, max_length=254)]
_PERSON = "A member id, an email or an @name."


class AwayBody(StrictModel):
    duration: Annotated[_Words | None, Field(description="Such as 4h, 3d or 2w.")] = None
    until: Annotated[_Words | None, Field(description="The last day away, in the person's zone.")] = None
    stand_in: Annotated[_Words | None, Field(description=_PERSON)] = None


class BackBody(StrictModel):
    """It has no fields, so that a date is refused and not taken for now."""


class HandoverBody(StrictModel):
    to: Annotated[_Words, Field(description=_PERSON)]


class AbsenceView(TypedDict):
    person: str
    until: str
    stand_in: str | None


class DepartureView(AbsenceView):
    until_in_words: str
    stands_in_under: Sequence[str]
    approver_under: Sequence[str]
    no_right_under: Sequence[str]


class Absences(TypedDict):
    items: list[AbsenceView]


class ReturnView(TypedDict):
    was_away: bool


class HandoverView(TypedDict):
    id: str
    to: str


class AbsenceRoutes:
    def __init__(self, absences: AbsenceService, handovers: HandoverService) -> None:
        self._absences = absences
        self._handovers = handovers

    def table(self, guarded: Guard) -> Sequence[web.RouteDef]:
        return [
            web.get("/v1/away", guarded(self.list_absences)),
            web.post("/v1/away", guarded(self.go_away)),
            web.post("/v1/back", guarded(self.come_back)),
            web.post("/v1/requests/{id}/handover", guarded(self.hand_over)),
        ]

    @operation("Who is away, with a person's token", Absences)
    async def list_absences(self, _: web.Request, token: Token) -> web.Response:
        return json_response({"items": list(map(_view, await self._absences.visible_to(token.actor)))})

    @operation("Go away, with a person's token", DepartureView, AwayBody)
    async def go_away(self, http_request: web.Request, token: Token) -> web.Response:
        body = parse(AwayBody, await read_body(http_request))
        departure = await self._absences.go_away(token.actor, body.duration, body.until, body.stand_in)
        view: DepartureView = {
            **_view(departure.absence),
            "until_in_words": departure.end_in_words,
            "stands_in_under": departure.stands_in_under,
            "approver_under": departure.approver_under,
            "no_right_under": departure.no_right_under,
        }
        return json_response(view)

    @operation("Come back, with a person's token", ReturnView, BackBody)
    async def come_back(self, http_request: web.Request, token: Token) -> web.Response:
        parse(BackBody, await read_body(http_request))
        return json_response({"was_away": await self._absences.come_back(token.actor)})

    @operation("Hand a request to a colleague, with a person's token", HandoverView, HandoverBody)
    async def hand_over(self, http_request: web.Request, token: Token) -> web.Response:
        body = parse(HandoverBody, await read_body(http_request))
        step = await self._handovers.hand_over(token.actor, http_request.match_info["id"], body.to)
        if step.refusal:
            return refusal_response(step.refusal)
        assert step.request.delivery.handover is not None
        return json_response({"id": step.request.id, "to": step.request.delivery.handover.to})


def _view(absence: Absence) -> AbsenceView:
    return {"person": absence.person, "until": timestamp(absence.until), "stand_in": absence.stand_in}

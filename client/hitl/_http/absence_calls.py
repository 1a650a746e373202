"""The calls with which a person goes away, comes back or hands a request over, written as flows."""

from typing import Any

from hitl._http.encoding import encode, url_path
from hitl._http.retry import Flow, RetryingCaller

Json = dict[str, Any]


def away(caller: RetryingCaller, duration: str | None, until: str | None, stand_in: str | None) -> Flow[Json]:
    body = encode({"duration": duration, "until": until, "stand_in": stand_in})
    return caller.call_with_retry("POST", "/v1/away", body, dict)


def back(caller: RetryingCaller) -> Flow[bool]:
    return caller.call_with_retry("POST", "/v1/back", encode({}), lambda answer: bool(answer["was_away"]))


def absences(caller: RetryingCaller) -> Flow[list[Json]]:
    return caller.call_with_retry("GET", "/v1/away", None, lambda answer: list(answer["items"]))


def hand_over(caller: RetryingCaller, id: str, to: str) -> Flow[str]:
    body = encode({"to": to})
    return caller.call_with_retry("POST", url_path(id) + "/handover", body, lambda answer: str(answer["to"]))

"""Script people's decisions in your own tests, with no server.

    with hitl.testing.people() as people:
        people.reject("Refund *", "Too much")
        assert not hitl.ask("Refund order 42?")

It replaces only the HTTP transport, so `ask`, `check`, `gate`, tasks and the adapters run their real code.
"""

import hashlib
import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any
from urllib.parse import parse_qs, parse_qsl, unquote, urlsplit

from hitl._http.base_client import BaseClient
from hitl._http.request_calls import Fields
from hitl._http.retry import HttpCall, HttpResponse
from hitl.shared.constants import DETAILS_FORMATS, Code, Status
from hitl.shared.json_values import same_value
from hitl.shared.phrases import unknown

PERSON = "U0TESTER"
_SYSTEM = {"type": "system", "id": "hitl"}
Json = dict[str, Any]


class Unscripted(BaseException):
    """The code asked something for which the test has no answer.

    It does not derive from Exception, so that the code under test cannot mistake it for a refusal.
    """


@dataclass
class _Rule:
    title: str
    outcome: Json
    times: int | None
    tool: str = "*"


@dataclass
class People:
    """Each method answers the requests whose title matches `title`, in which `*` is any text.

    With `tool`, the request's tool must match too. `allow` and `deny` answer as a rule on the server would.
    The first matching answer is used, for `times` requests or for all.
    """

    # The bodies of the requests and checks that were made, and of the tasks' reports.
    # A request's `attachments` are listed as (name, bytes).
    asked: list[Json] = field(default_factory=list)
    reports: list[Json] = field(default_factory=list)
    # What `on_question` answered, in order. None stands for no answer.
    answers: list[str | None] = field(default_factory=list)
    _questions: list[tuple[str, str]] = field(default_factory=list)
    # The outcome of each request that waits for answers first.
    _held_back: dict[str, Json] = field(default_factory=dict)
    _uploads: dict[str, tuple[str, bytes]] = field(default_factory=dict)
    _rules: list[_Rule] = field(default_factory=list)
    _requests: dict[str, Json] = field(default_factory=dict)
    _keys: dict[str, tuple[str, Json]] = field(default_factory=dict)
    _nonces: dict[str, tuple[str, str]] = field(default_factory=dict)
    _tasks: dict[str, Json] = field(default_factory=dict)
    _instructions: list[Json] = field(default_factory=list)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def approve(
        self, title: str = "*", edit: Json | None = None, times: int | None = None, *, tool: str = "*"
    ) -> None:
        self._script(title, tool, times, Status.APPROVED, "approve", edit=edit or {})

    def reject(
        self, title: str = "*", reason: str = "No.", times: int | None = None, *, tool: str = "*"
    ) -> None:
        self._script(title, tool, times, Status.REJECTED, "reject", comment=reason)

    def request_changes(
        self, title: str = "*", feedback: str = "Change it.", times: int | None = None, *, tool: str = "*"
    ) -> None:
        feedback_entries = [{"by": PERSON, "text": feedback}]
        self._script(
            title,
            tool,
            times,
            Status.CHANGES_REQUESTED,
            "modify",
            comment=feedback,
            feedback=feedback_entries,
        )

    def answer(
        self, title: str = "*", choice: str = "answer", answer: Any = None, times: int | None = None
    ) -> None:
        comment = answer if isinstance(answer, str) else None
        self._script(title, "*", times, Status.ANSWERED, choice, comment=comment, answer=answer)

    def expire(self, title: str = "*", times: int | None = None, *, tool: str = "*") -> None:
        self._script(title, tool, times, Status.EXPIRED, None, decided_by=_SYSTEM, source="timeout")

    def allow(self, tool: str, *, rule: str = "scripted", times: int | None = None) -> None:
        self._script("*", tool, times, Status.APPROVED, "approve", **_by_rule(rule))

    def deny(
        self, tool: str, reason: str | None = None, *, rule: str = "scripted", times: int | None = None
    ) -> None:
        self._script("*", tool, times, Status.REJECTED, "reject", comment=reason, **_by_rule(rule))

    def let_pass(self, title: str = "*", times: int | None = None) -> None:
        """For checks: no trigger fires. The fake does not read the facts."""
        self._rules.append(_Rule(title, {}, times))

    def question(self, title: str, text: str) -> None:
        """Asked about each matching request. The scripted decision follows once all are answered."""
        self._questions.append((title, text))

    def steer(self, action: str, text: str = "") -> None:
        """An instruction for the next report, checkpoint or poll of any task."""
        if action in ("pause", "approve"):
            raise ValueError(f"{action} never reaches a task's code, so there is nothing to script")
        number = len(self._instructions) + 1
        self._instructions.append(
            {"action": action, "text": text, "by": PERSON, "number": number, "checkpoint": None}
        )

    def _script(
        self, title: str, tool: str, times: int | None, status: Status, choice: str | None, **more: Any
    ) -> None:
        by_a_person = {"decided_by": {"type": "user", "id": PERSON}, "source": "person"}
        outcome = {"status": status, "choice": choice, **by_a_person, **more}
        self._rules.append(_Rule(title, outcome, times, tool))

    def _serve(self, call: HttpCall) -> HttpResponse:
        _, _, collection, *rest = map(unquote, urlsplit(call.path).path.split("/"))
        # A waiting claim has its nonce in the query.
        if not isinstance(call.body, bytes | None):
            return self._upload(parse_qs(urlsplit(call.path).query), b"".join(call.body))
        body = json.loads(call.body) if call.body else dict(parse_qsl(urlsplit(call.path).query))
        with self._lock:
            if collection == "tasks":
                status, answer = self._task(rest, call.method, body)
            else:
                status, answer = self._request(collection, rest, call.method, body)
        return HttpResponse(status, json.dumps(answer).encode())

    def _upload(self, query: dict[str, list[str]], data: bytes) -> HttpResponse:
        """As on a server, the same file gets the same id, so a repeated key finds its request."""
        name = "".join(query.get("name", ()))
        id = "att_" + hashlib.sha256(name.encode() + b"/" + data).hexdigest()[:16]
        self._uploads[id] = name, data
        return HttpResponse(200, json.dumps({"id": id}).encode())

    def _request(self, collection: str, rest: list[str], method: str, body: Json) -> tuple[int, Json]:
        if not rest and method == "POST":
            return self._create(body, is_check=collection == "checks")
        if not rest:
            return 200, {"items": [], "next": None}
        request, action = self._requests.get(rest[0]), "".join(rest[1:])
        if request is None:
            return _refused(404, Code.NOT_FOUND, f"there is no request {rest[0]}")
        if action == "answers":
            return 200, self._take_answer(request, body)
        if request["id"] in self._held_back and action in ("", "claim"):
            return 200, request
        if action in ("claim", "redeem"):
            if request["status"] != Status.APPROVED:
                return _refused(409, Code.NOT_APPROVED, "it is not approved")
            spender = action, body["nonce"]
            if self._nonces.get(request["id"], spender) != spender:
                return _refused(409, Code.SPENT, "the approval has already been spent")
            if action == "redeem":
                if request["tool"] != body["tool"] or not same_value(request["args"], body["args"]):
                    return _refused(409, Code.MISMATCH, "the tool and args are not those that were approved")
                votes = [PERSON] if request["source"] == "person" else []
                request |= {"redeemed_by": "scripted", "votes": votes, "on_behalf_of": {}}
            self._nonces[request["id"]] = spender
            request |= {"claimed_at": "now", "approval": Code.SPENT}
        elif action == "result":
            request["result"] = body
        elif action:
            return _refused(409, Code.TOO_LATE, "a scripted request ends as soon as it is made")
        return 200, request

    def _ask_questions(self, request: Json) -> None:
        texts = [text for title, text in self._questions if _matches(request["title"], title)]
        if not texts:
            return
        if not request.get("takes_questions"):
            raise Unscripted(f"the test asks about {request['title']!r}, which has no on_question")
        self._held_back[request["id"]] = dict(request)
        request |= dict.fromkeys(("choice", "decided_by", "comment", "source"))
        request["status"] = Status.PENDING
        request["questions"] = [
            {
                "number": number,
                "by": PERSON,
                "text": text,
                "to": "caller",
                "status": "waiting",
                "answer": None,
            }
            for number, text in enumerate(texts, 1)
        ]

    def _take_answer(self, request: Json, body: Json) -> Json:
        text = (body["text"] or "").strip() or None
        self.answers.append(text)
        question = request["questions"][body["question"] - 1]
        question |= {"status": "answered" if text else "declined", "answer": text}
        if all(each["status"] != "waiting" for each in request["questions"]):
            request |= self._held_back.pop(request["id"], {})
        return request

    def _create(self, body: Json, is_check: bool) -> tuple[int, Json]:
        claim_nonce = body.pop("claim_nonce", None)
        known = ["title", *Fields.__annotations__]
        for name in body.keys() - set(known):
            return _refused(422, Code.INVALID, unknown("key", name, known))
        if (details_format := body.get("details_format", "text")) not in DETAILS_FORMATS:
            return _refused(422, Code.INVALID, unknown("details_format", details_format, DETAILS_FORMATS))
        content = {name: value for name, value in body.items() if name not in ("timeout", "takes_questions")}
        if body["key"] in self._keys:
            id, first = self._keys[body["key"]]
            if first != content:
                return _refused(409, Code.KEY_CONFLICT, "this key was used with other content")
            request = self._requests[id]
            if claim_nonce and id in self._nonces:
                return _refused(409, Code.SPENT, "the approval has already been spent")
        else:
            files = [self._uploads[id] for id in body.get("attachments", ())]
            self.asked.append(body | {"attachments": files} if files else body)
            body = body | {"attachments": [_attachment(*each) for each in files]}
            outcome = self._outcome(body, is_check)
            if not outcome:
                return 200, {"triggers": [], "request": None}
            request = self._remember(body, content, outcome)
            self._ask_questions(request)
        return 200, {"triggers": ["scripted"], "request": request} if is_check else request

    def _outcome(self, body: Json, is_check: bool) -> Json:
        for rule in self._rules:
            matches = _matches(body["title"], rule.title) and fnmatchcase(body.get("tool", ""), rule.tool)
            if rule.times != 0 and matches and (rule.outcome or is_check):
                if rule.times is not None:
                    rule.times -= 1
                if locked := rule.outcome.get("edit", {}).keys() - set(body.get("editable", ())):
                    raise Unscripted(
                        f"the test edits {sorted(locked)}, which {body['title']!r} does not make editable"
                    )
                return dict(rule.outcome)
        raise Unscripted(f"no answer has been scripted for {body['title']!r}")

    def _remember(self, body: Json, content: Json, outcome: Json) -> Json:
        id, args = f"req_{len(self._requests) + 1}", body.get("args", {}) | outcome.pop("edit", {})
        digest = hashlib.sha256(json.dumps(content).encode()).hexdigest()
        self._requests[id] = {
            "tool": None,
            "details_format": "text",
            "policy": "default",
            **body,
            "id": id,
            "rule": None,
            "digest": digest,
            "args": args,
            "comment": None,
            "feedback": [],
            **outcome,
        }
        self._keys[body["key"]] = (id, content)
        return self._requests[id]

    def _task(self, rest: list[str], method: str, body: Json) -> tuple[int, Json]:
        if not rest and method == "POST":
            id = f"task_{len(self._tasks) + 1}"
            self._tasks[id] = {
                "id": id,
                "policy": body.get("policy", "default"),
                "attempt": 1,
                "status": "running",
                "blocked": False,
            }
            start = {"name": "start", "state": body.get("state", {})}
            return 201, self._tasks[id] | {"resumed": False, "stop": None, "checkpoint": start}
        task, action = self._tasks.get("".join(rest[:1])), "".join(rest[1:])
        if task is None or action not in ("", "reports", "checkpoints", "poll", "heartbeat", "finish"):
            raise Unscripted(f"the fake does not answer {method} /v1/tasks/{'/'.join(rest)}")
        abort = [each for each in self._instructions if each["action"] == "abort"]
        task["status"] = "aborted" if abort else body.get("status", task["status"])
        if action in ("", "heartbeat", "finish"):
            return 200, task
        if action == "reports":
            self.reports.append(body)
        return 200, {
            "advice": "retry",
            "request": None,
            "instructions": abort or self._instructions[body["seen"] :],
            "task": task,
        }


def _matches(title: str, pattern: str) -> bool:
    """Titles often hold question marks and brackets, so only the star is a wildcard."""
    return fnmatchcase(title, pattern.replace("[", "[[]").replace("?", "[?]"))


def _attachment(name: str, data: bytes) -> Json:
    return {"name": name, "size": len(data), "sha256": hashlib.sha256(data).hexdigest()}


def _by_rule(name: str) -> Json:
    return {"decided_by": _SYSTEM, "source": f"rule:{name}", "rule": name}


def _refused(status: int, code: Code, message: str) -> tuple[int, Json]:
    return status, {"error": {"code": code, "message": message}}


@contextmanager
def people() -> Iterator[People]:
    """Inside the block every client of this process talks to the script, and nothing reaches a server."""
    script, before = People(), BaseClient.fake_transport
    BaseClient.fake_transport = script._serve
    try:
        yield script
    finally:
        BaseClient.fake_transport = before

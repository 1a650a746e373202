"""What `gate` shows of its arguments, and which changes during the wait stop the call."""

import array
import collections
import dataclasses
import datetime
import enum
import functools
import io
import logging
import re
import socket
import sqlite3
import threading
import uuid
from decimal import Decimal
from pathlib import PurePosixPath
from types import MethodType, SimpleNamespace
from unittest.mock import MagicMock

import pydantic
import pytest

import hitl
import hitl.testing
from hitl._gate.argument_snapshot import NOT_SHOWN, Snapshot
from hitl._http.base_client import BaseClient


@pytest.fixture
def people():
    with hitl.testing.people() as script:
        script.approve()
        yield script


def during_the_wait(change):
    """Makes the change once the request has been sent. The fixture puts the transport back."""
    serve = BaseClient.fake_transport

    def changing(call):
        if call.path.endswith("/claim"):
            change()
        return serve(call)

    BaseClient.fake_transport = changing


class Plain:
    def __init__(self, name="staging"):
        self.name = name

    def deploy(self):
        pass


class WithProperty:
    def __init__(self):
        self._name = "staging"

    @property
    def name(self):
        return self._name

    @property
    def twin(self):
        return WithProperty()


class Slotted:
    __slots__ = ("name",)


class InheritsASlot(Slotted):
    __slots__ = ("other",)

    def __init__(self):
        self.name = "staging"


class Refund(Plain):
    def __repr__(self):
        return "<Refund 42>"


class Labelled(list):
    name = "staging"


class Model(pydantic.BaseModel):
    name: str = "staging"


@dataclasses.dataclass
class Login:
    user: str
    password: str = dataclasses.field(repr=False)


Pair = collections.namedtuple("Pair", "target count")


def rename(value):
    value.name = "prod"


@pytest.mark.parametrize(
    ("make", "change", "path"),
    [
        (Plain, rename, "self.name"),
        (lambda: Plain(Plain()), lambda value: rename(value.name), "self.name.name"),
        (WithProperty, lambda value: setattr(value, "_name", "prod"), "self.name"),
        (InheritsASlot, rename, "self.name"),
        (Refund, rename, "self.name"),
        (Labelled, rename, "self.name"),
        (Model, rename, "self.name"),
        (lambda: SimpleNamespace(name="staging"), rename, "self.name"),
        (lambda: type("Config", (), {"name": "staging"}), rename, "self.name"),
        (lambda: Pair(Plain(), 1), lambda value: rename(value.target), "self.target.name"),
        (lambda: {1: Plain()}.values(), lambda value: rename(*value), "self"),
        (lambda: {1: Plain()}, lambda value: rename(value[1]), "self"),
        (lambda: collections.deque([Plain()]), lambda value: rename(value[0]), "self"),
        (lambda: Plain().deploy, lambda value: rename(value.__self__), "self.object.name"),
        (lambda: functools.partial(print, Plain()), lambda value: rename(*value.args), "self.args"),
        (lambda: Plain(re.compile("staging")), rename, "self.name"),
        (lambda: bytearray(b"staging"), lambda value: value.reverse(), "self"),
    ],
)
def test_an_argument_is_shown_by_value_and_a_change_to_it_stops_the_call(people, make, change, path):
    @hitl.gate
    def deploy(self):
        return "ran"

    value = make()
    assert deploy(value) == "ran"
    assert "staging" in str(people.asked[0]["args"])
    during_the_wait(lambda: change(value))
    with pytest.raises(hitl.NotApproved, match="changed after they were shown") as refusal:
        deploy(value)
    assert str(refusal.value).endswith(f"({path})")
    assert "was not run" in people._requests["req_2"]["result"]["text"]


@pytest.mark.parametrize("bind", [MethodType, functools.partial])
def test_what_a_bound_method_or_a_partial_holds_is_shown_and_checked_too(people, bind):
    def deploy(target, version):
        return target.name, version

    target = Plain()
    gated = hitl.gate(bind(deploy, target))
    assert gated(2) == ("staging", 2)
    assert "staging" in str(people.asked[0]["args"])
    during_the_wait(lambda: rename(target))
    with pytest.raises(hitl.NotApproved, match=r"changed .*\(target.name\)"):
        gated(2)


class Tagged(str):
    pass


def closure_over(names):
    return lambda: names


@pytest.mark.parametrize(
    ("make", "change"),
    [
        (lambda: Login("ana", "hunter2"), lambda value: setattr(value, "password", "other")),
        (lambda: pydantic.SecretStr("hunter2"), lambda value: setattr(value, "_secret_value", "other")),
        (lambda: SimpleNamespace(_to=Plain("hunter2")), lambda value: rename(value._to)),
        (lambda: SimpleNamespace(_rows=array.array("b", b"hunter2")), lambda value: value._rows.reverse()),
        (lambda: closure_over(["hunter2"]), lambda value: value().append("prod")),
        (lambda: lambda names=["hunter2"]: names, lambda value: value().append("prod")),
        (lambda: Tagged("a"), lambda value: setattr(value, "tag", "prod")),
    ],
)
def test_private_state_stays_off_the_card_but_is_covered_by_the_approval(people, make, change):
    @hitl.gate(key="k")
    def deploy(value):
        pytest.fail("it ran")

    value = make()
    during_the_wait(lambda: change(value))
    with pytest.raises(hitl.NotApproved, match="changed"):
        deploy(value)
    assert "hunter2" not in str(people.asked)
    with pytest.raises(hitl.Refused, match="other content"):
        deploy(value)


def test_what_cannot_be_read_is_an_error_before_asking_unless_it_is_ignored(people):
    endless = []
    endless.append(endless)
    with socket.socket() as plug:
        database = sqlite3.connect(":memory:")
        for value in ((n for n in [1]), iter([1]), io.StringIO(), plug, database, endless):
            with pytest.raises(TypeError, match=r"self\S* is .* add ignore=\['self(\.name)?'\]"):
                hitl.gate(lambda self: None)(Plain(value))
        database.close()
    assert people.asked == []

    @hitl.gate("Send to {session.name}?", ignore=["self.rows", "session"])
    def send(self, session):
        return list(self.rows)

    session = Plain()
    assert send(SimpleNamespace(to="kim", rows=iter([1, 2])), session) == [1, 2]
    assert people.asked[0]["args"] == {
        "self": {"<SimpleNamespace>": {"to": "kim", "rows": NOT_SHOWN}},
        "session": NOT_SHOWN,
    }
    during_the_wait(lambda: rename(session))
    with pytest.raises(hitl.NotApproved, match="the title"):
        send(SimpleNamespace(rows=[]), session)


def test_everyday_values_read_plainly_and_keys_that_are_not_text_stay_apart():
    Colour = enum.Enum("Colour", "RED")
    values = {
        "Decimal('50.000000000000000001')": Decimal("50.000000000000000001"),
        "Decimal('sNaN')": Decimal("sNaN"),
        "datetime.date(2027, 1, 5)": datetime.date(2027, 1, 5),
        "UUID('00000000-0000-0000-0000-000000000001')": uuid.UUID(int=1),
        "PurePosixPath('/srv')": PurePosixPath("/srv"),
        "<Colour.RED: 1>": Colour.RED,
        "nan": float("nan"),
        "<lock>": threading.Lock(),
        "<Logger>": logging.getLogger("shop"),
        "<rename>": rename,
        "<MagicMock>": MagicMock(),
    }
    assert Snapshot(values).shown == {text: text for text in values}
    assert Snapshot({"model": Model(), "keys": {1: "a", "1": "b"}}).shown == {
        "model": {"<class>": "Model", "name": "staging"},
        "keys": {"<keys and values>": [[1, "a"], ["1", "b"]]},
    }
    assert Snapshot({"flag": 1}).difference_from(Snapshot({"flag": True})) == "flag"


@pytest.mark.parametrize(
    "options", [{"policy": print}, {"ignore": "session"}, {"ignore": ["sesion"]}, {"editable": "session"}]
)
def test_a_mistaken_option_is_an_error_where_it_is_given(options):
    with pytest.raises(TypeError, match=next(iter(options))):
        hitl.gate(**options)(lambda session: None)

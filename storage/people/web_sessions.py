"""Sign-in links and browsers' sessions. As with tokens, only a hash of each secret is stored."""

import secrets
from typing import Literal, NamedTuple

from sqlalchemy import bindparam, delete, select

from engine.encoding import sha256
from storage.db.session import Session, Statement, insert_into
from storage.db.tables import LoginRow, table_of

Kind = Literal["link", "spent", "session"]
_logins = table_of(LoginRow)
_l = _logins.c
_valid = (_l.hash == bindparam("which"), _l.kind == bindparam("kind"), _l.expires_at > bindparam("now"))

_ADD = insert_into(_logins)
_FIND = Statement(select(_l.person, _l.token).where(*_valid))
_TAKE = Statement(delete(_logins).where(*_valid).returning(_l.person, _l.token))
_SWEEP = Statement(delete(_logins).where(_l.expires_at <= bindparam("now")))


class Login(NamedTuple):
    person: str
    # The hash of the API token that the person signed in with, if any.
    token: str | None = None


def add(session: Session, kind: Kind, login: Login, now: float, seconds: float, secret: str = "") -> str:
    """Returns its secret, random unless given. Each call deletes expired rows, so none pile up."""
    secret = secret or secrets.token_hex(32)
    session.run(_SWEEP, now=now)
    session.run(_ADD, hash=sha256(secret), kind=kind, expires_at=now + seconds, **login._asdict())
    return secret


def find(session: Session, kind: Kind, secret: str, now: float) -> Login | None:
    row = session.one(_FIND, which=sha256(secret), kind=kind, now=now)
    return Login(*row) if row else None


def take(session: Session, kind: Kind, secret: str, now: float) -> Login | None:
    """Deletes the login and returns it. If two replicas try at once, only one gets it."""
    row = session.one(_TAKE, which=sha256(secret), kind=kind, now=now)
    return Login(*row) if row else None

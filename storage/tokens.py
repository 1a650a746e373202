"""API tokens. Only a hash is stored; a token has 192 random bits, so a fast hash is enough."""

import secrets
from functools import cache
from typing import NamedTuple

from sqlalchemy import bindparam, select, update

from engine.encoding import sha256
from engine.events import Event, EventType
from engine.permissions import SYSTEM, Actor
from hitl.shared.constants import CALLER_TOKEN_PREFIX, PERSON_TOKEN_PREFIX, REDEEM_TOKEN_PREFIX
from storage.audit import audit_log
from storage.db.session import Session, Statement, insert_into, placeholders
from storage.db.tables import TokenRow, table_of

# A server caches a token for up to this long.
REMEMBERED_SECONDS = 0.5

_tokens = table_of(TokenRow)
_OPERATOR = Actor("system", "operator", "cli")

_ADD = insert_into(_tokens)
_FIND = Statement(select(_tokens).where(_tokens.c.hash == bindparam("which")))
_ALL = Statement(select(_tokens).order_by(_tokens.c.name, _tokens.c.created_at))
_REVOKE = Statement(
    update(_tokens).where(_tokens.c.hash == bindparam("which")).values(placeholders("revoked_at"))
)


class Token(NamedTuple):
    hash: str
    name: str
    person: str | None
    policies: str | None
    requested_by: str | None
    created_at: float
    expires_at: float | None
    revoked_at: float | None
    redeems: str | None = None

    @property
    def id(self) -> str:
        return self.hash[:12]

    @property
    def actor(self) -> Actor:
        return _actor(self.name, self.person, self.policies, self.redeems, self.requested_by is not None)

    def state(self, now: float) -> str:
        if self.revoked_at is not None:
            return "revoked"
        return "expired" if self.expires_at is not None and self.expires_at <= now else "active"


@cache  # Thousands of waiting calls then share one Actor object.
def _actor(
    name: str, person: str | None, policies: str | None, redeems: str | None, is_pinned: bool
) -> Actor:
    if redeems:
        return Actor("service", name, "api", frozenset(redeems.split()))
    scope = None if policies is None else frozenset(policies.split())
    return Actor("user", person, "api", scope) if person else Actor("caller", name, "api", scope, is_pinned)


def create(
    session: Session,
    name: str,
    now: float,
    person: str | None = None,
    policies: tuple[str, ...] = (),
    requested_by: str | None = None,
    expires_at: float | None = None,
    redeems: tuple[str, ...] = (),
) -> str:
    if redeems:
        prefix, scope = REDEEM_TOKEN_PREFIX, None
    elif person:
        prefix, scope = PERSON_TOKEN_PREFIX, " ".join(policies) or None
    else:
        prefix, scope = CALLER_TOKEN_PREFIX, " ".join(policies) or "default"
    secret = prefix + secrets.token_hex(24)
    token = Token(
        sha256(secret), name, person, scope, requested_by, now, expires_at, None, " ".join(redeems) or None
    )
    session.run(_ADD, **token._asdict())
    _record(session, EventType.TOKEN_CREATED, token, now)
    return secret


def find(session: Session, secret: str) -> Token | None:
    return with_hash(session, sha256(secret))


def with_hash(session: Session, hash: str) -> Token | None:
    row = session.one(_FIND, which=hash)
    return Token(*row) if row else None


def every(session: Session) -> list[Token]:
    return [Token(*row) for row in session.all(_ALL)]


def revoke(session: Session, name_or_id: str, now: float) -> list[Token]:
    chosen = [
        each for each in every(session) if name_or_id in (each.name, each.id) and each.revoked_at is None
    ]
    for token in chosen:
        session.run(_REVOKE, which=token.hash, revoked_at=now)
        _record(session, EventType.TOKEN_REVOKED, token, now)
    return chosen


def revoke_for_restore(session: Session, now: float) -> None:
    """Revokes people's tokens, which can approve. Callers and services keep theirs, which cannot."""
    for token in every(session):
        if token.person and token.revoked_at is None:
            session.run(_REVOKE, which=token.hash, revoked_at=now)
            _record(session, EventType.TOKEN_REVOKED, token, now, SYSTEM)


def _record(session: Session, type: EventType, token: Token, now: float, actor: Actor = _OPERATOR) -> None:
    facts = {"token": token.id, "name": token.name, "person": token.person, "policies": token.policies}
    if token.redeems:
        facts["redeems"] = token.redeems
    audit_log.append_lone(session, Event.by(actor, type, now, **facts))
    # Seal the record now, since there may be no server running to do it.
    audit_log.seal(session, now)

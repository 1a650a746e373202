"""`hitl token`."""

import time
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from bot.cli.db_session import open_session
from bot.errors import OperatorError
from hitl.cli.output import print_table, tell
from hitl.shared.durations import format_duration, parse_duration

if TYPE_CHECKING:
    from bot.config.settings import Settings

_PERSON_LIFETIME = "30d"


@click.group()
def token() -> None:
    """Make, list and revoke API tokens. Changes take effect in a running server at once."""


@token.command()
@click.argument("name")
@click.option(
    "--person", metavar="SLACK_ID", help="Make a token that decides as this person, and cannot ask."
)
@click.option(
    "--policy", "policies", multiple=True, help="A policy that it may use; repeatable.  [default: default]"
)
@click.option(
    "--redeem",
    "redeems",
    multiple=True,
    metavar="POLICY",
    help="Make a token that only redeems this policy's approvals; repeatable.",
)
@click.option("--requested-by", metavar="PERSON", help="Every request is for this Slack id or email.")
@click.option("--expires", metavar="DURATION", help=f"[default: never; {_PERSON_LIFETIME} for a person]")
def create(
    name: str,
    person: str | None,
    policies: tuple[str, ...],
    redeems: tuple[str, ...],
    requested_by: str | None,
    expires: str | None,
) -> None:
    """Print a new token. Tokens with one NAME share their requests, which is how to rotate."""
    from bot.config.loader import load_config
    from bot.config.settings import load_settings
    from engine.config.names import valid_name
    from engine.config.policy import USER_ID, one_person
    from engine.requests.redemption import unredeemable
    from hitl.shared.phrases import unknown
    from storage import tokens

    if person is not None and not USER_ID.fullmatch(person):
        raise OperatorError(
            "--person takes a Slack member id, such as U01ABC23456; it is in the profile's menu"
        )
    if person and requested_by:
        raise OperatorError("--requested-by is for a token that asks, and --person makes one that decides")
    if redeems and (person or policies or requested_by):
        raise OperatorError(
            "--redeem makes a token that can do nothing else, so it takes no "
            "--person, --policy or --requested-by"
        )
    now, lifetime = time.time(), expires or (person and _PERSON_LIFETIME)
    try:
        for each in (name, *policies, *redeems):
            valid_name(each)
        pinned = None if requested_by is None else one_person(requested_by)
        expires_at = now + parse_duration(lifetime) if lifetime else None
    except ValueError as error:
        raise OperatorError(str(error)) from None
    settings = load_settings()
    may_create = _may_create_the_database(settings)
    if somebody := person or pinned:
        from bot.cli.person_check import check_person

        check_person(settings, "--person" if person else "--requested-by", somebody)
    with open_session(writes=True, create=may_create) as session:
        secret = tokens.create(session, name, now, person, policies, pinned, expires_at, redeems)
    click.echo(secret)
    with suppress(OperatorError):  # The config may not have been written yet.
        known = load_config(settings.hitl_config).policies
        for policy in set(policies or redeems or (() if person else ("default",))) - known.keys():
            tell(f"warning: {unknown('policy', policy, known)}")
        for policy in known.keys() & redeems:
            for way in unredeemable(known[policy]):
                tell(f"warning: this token cannot redeem what the {policy} policy approves {way}")


def _may_create_the_database(settings: "Settings") -> bool:
    """A database is created only beside a config file. No server would use one anywhere else."""
    from storage.db.database import sqlite_path

    has_config, path = settings.hitl_config.is_file(), sqlite_path(settings.hitl_database_url)
    if path and not path.exists():
        if not has_config:
            raise OperatorError(
                f"there is no database at {path.absolute()} and no {settings.hitl_config}, "
                "so no token was made; run this where the server runs, or begin with `hitl init`"
            )
        tell(f"making a new database at {path.absolute()}")
    return has_config


@token.command("list")
def list_() -> None:
    """List the tokens. Their secrets are not stored."""
    from storage import tokens

    with open_session() as session:
        every = tokens.every(session)
    now, rows = time.time(), []
    for each in every:
        if each.redeems:
            may = "redeem"
        elif each.person:
            may = f"decide as {each.person}"
        elif each.requested_by:
            may = f"ask for {each.requested_by}"
        else:
            may = "ask"
        state = each.state(now)
        left = (
            f" for {format_duration(each.expires_at - now)}" if each.expires_at and state == "active" else ""
        )
        rows.append((each.id, each.name, may, each.redeems or each.policies or "all", state + left))
    print_table(("ID", "NAME", "MAY", "POLICIES", "STATE"), rows)


@token.command()
@click.argument("name_or_id")
def revoke(name_or_id: str) -> None:
    """Revoke one token by its id, or all with a name."""
    from storage import tokens

    with open_session(writes=True) as session:
        revoked = tokens.revoke(session, name_or_id, time.time())
    if not revoked:
        raise OperatorError(f"no token in use has the name or id {name_or_id!r}; see `hitl token list`")
    # Wait for the servers' caches to expire, so that none accepts the token afterwards.
    time.sleep(tokens.REMEMBERED_SECONDS)
    tell("revoked " + ", ".join(f"{each.name} ({each.id})" for each in revoked))

"""Checks of notifications, at start and by `hitl doctor`. They send no email and call no webhook."""

import ipaddress
from collections.abc import AsyncIterator
from typing import Literal
from urllib.parse import urlsplit

from bot.config.settings import Settings
from bot.errors import OperatorError
from bot.notifications.retry import NotificationError
from bot.notifications.smtp import Smtp
from bot.notifications.webhooks import signers_of
from engine.config.root import Config

Result = tuple[Literal["ok", "warning", "error"], str]


def require_notifications(config: Config, settings: Settings) -> None:
    """Raises an `OperatorError` if the config needs a secret or a setting that is missing."""
    for each in config.destinations:
        if each.webhook:
            signers_of(each.secret_env)
    if any(each.email for each in config.destinations):
        Smtp(settings)


async def check_notifications(config: Config, settings: Settings) -> AsyncIterator[Result]:
    for name, policy in config.policies.items():
        for number, each in enumerate(policy.notify):
            if not each.webhook:
                continue
            which, url = (
                f"policy {name}: notify.{number} (webhook {each.fingerprint})",
                urlsplit(each.webhook),
            )
            try:
                signers_of(each.secret_env)
                yield "ok", f"{which} is signed with {each.secret_env}"
            except OperatorError as problem:
                yield "error", f"{which}: {problem}"
            if url.scheme == "http" and not _is_local(url.hostname or ""):
                yield "warning", f"{which} sends callers' metadata unencrypted; use https"
    if any(each.email for each in config.destinations):
        async for result in _email(settings):
            yield result


async def _email(settings: Settings) -> AsyncIterator[Result]:
    if not settings.hitl_public_url:
        yield "warning", "HITL_PUBLIC_URL is not set, so emails will link to the address that hitl listens on"
    try:
        smtp = Smtp(settings)
        await smtp.check()
    except (OperatorError, NotificationError) as problem:
        yield "error", f"email: {problem}"
        return
    signed_in = " and accepts the password" if settings.hitl_smtp_user else ""
    yield "ok", f"the mail server {smtp.host}:{smtp.port} answers{signed_in} (TLS: {smtp.tls})"
    if smtp.tls == "none" and not _is_local(smtp.host):
        yield "warning", "HITL_SMTP_TLS=none sends email unencrypted"


def _is_local(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"

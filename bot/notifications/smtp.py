"""Handing email to the SMTP server."""

import asyncio
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from email.message import EmailMessage

import aiosmtplib

from bot.config.settings import Settings
from bot.errors import OperatorError
from bot.notifications.retry import NotificationError
from hitl.shared.masking import MASK
from hitl.shared.safe_text import one_line, safe

_PORTS = {"starttls": 587, "implicit": 465, "none": 25}
_TIMEOUT_SECONDS = 30
# Providers refuse more than a few at once.
_MAX_CONNECTIONS = 3
_MAX_CHARACTERS = 300
# These errors concern one message. Any other, such as a wrong password, affects all email and is retried.
_ABOUT_THE_MESSAGE = (aiosmtplib.SMTPRecipientRefused, aiosmtplib.SMTPDataError)
_SIGN_IN = 530


class Smtp:
    def __init__(self, settings: Settings) -> None:
        for name in ("hitl_smtp_host", "hitl_smtp_from"):
            if not getattr(settings, name):
                raise OperatorError(f"a policy sends email, but {name.upper()} is not set; put it in .env")
        port = settings.hitl_smtp_port
        self.tls = settings.hitl_smtp_tls or ("implicit" if port == _PORTS["implicit"] else "starttls")
        self.host, self.port = settings.hitl_smtp_host, port or _PORTS[self.tls]
        self.sender = settings.hitl_smtp_from
        self._user, self._password = settings.hitl_smtp_user, settings.hitl_smtp_password
        if bool(self._user) != bool(self._password):
            raise OperatorError("set both HITL_SMTP_USER and HITL_SMTP_PASSWORD, or neither")
        if self._password and self.tls == "none":
            raise OperatorError(
                "HITL_SMTP_TLS=none would send HITL_SMTP_PASSWORD in the clear; remove one of them"
            )
        try:
            self._context = ssl.create_default_context(cafile=settings.hitl_smtp_ca_file)
        except OSError as error:
            why = "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
            raise OperatorError(
                f"HITL_SMTP_CA_FILE: cannot use {settings.hitl_smtp_ca_file}: {why}"
            ) from None
        self._connection_slots = asyncio.Semaphore(_MAX_CONNECTIONS)

    async def send(self, message: EmailMessage, to: str) -> None:
        async with self._connected() as client:
            await client.send_message(message, recipients=[to])

    async def check(self) -> None:
        """Connects and signs in, and sends nothing."""
        async with self._connected() as client:
            await client.noop()

    @asynccontextmanager
    async def _connected(self) -> AsyncIterator[aiosmtplib.SMTP]:
        client = aiosmtplib.SMTP(
            hostname=self.host,
            port=self.port,
            username=self._user or None,
            password=self._password or None,
            use_tls=self.tls == "implicit",
            # Never None, with which the library would go on in plain text.
            start_tls=self.tls == "starttls",
            tls_context=self._context,
            timeout=_TIMEOUT_SECONDS,
        )
        try:
            async with self._connection_slots, client:
                yield client
        except aiosmtplib.SMTPRecipientsRefused as refusal:
            raise self._failure(refusal.recipients[0]) from None
        except (aiosmtplib.SMTPException, OSError) as error:
            raise self._failure(error) from None
        finally:
            client.close()

    def _failure(self, error: Exception) -> NotificationError:
        why, permanent = f"cannot use the mail server: {error}", False
        if isinstance(error, aiosmtplib.SMTPResponseException):
            why = f"the mail server answered {error.code} {error.message}"
            permanent = isinstance(error, _ABOUT_THE_MESSAGE) and error.code >= 500 and error.code != _SIGN_IN
        elif isinstance(error.__cause__ or error, ssl.SSLCertVerificationError):
            why = (
                "the mail server's certificate is not trusted, or is for another name; see HITL_SMTP_CA_FILE"
            )
        why = why.replace(self._password, MASK) if self._password else why
        return NotificationError(one_line(safe(why))[:_MAX_CHARACTERS], permanent)

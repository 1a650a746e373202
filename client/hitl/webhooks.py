"""For programs that receive the server's webhooks."""

import base64
import json
from collections.abc import Iterable
from typing import Any, Protocol

from hitl.errors import BadWebhook, Refused

SECRET_PREFIX = "whsec_"
_KEY_BYTES = range(24, 65)


class Headers(Protocol):
    """Every framework's headers have this, though not all are mappings."""

    def items(self) -> Iterable[tuple[str, Any]]: ...


def keys_in(secrets: str) -> list[bytes]:
    """Decodes one secret, or several separated by spaces. The ValueError never quotes a secret."""
    keys = []
    for secret in secrets.split() or [""]:
        encoded = secret.removeprefix(SECRET_PREFIX).rstrip("=")
        try:
            key = base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
        except ValueError:
            key = b""
        if not secret.startswith(SECRET_PREFIX) or len(key) not in _KEY_BYTES:
            raise ValueError(
                f"must be {SECRET_PREFIX} and then 24 to 64 bytes in base64; "
                f'make one with: echo "{SECRET_PREFIX}$(openssl rand -base64 32)"'
            )
        keys.append(key)
    return keys


def verify_webhook(body: bytes, headers: Headers, secret: str) -> dict[str, Any]:
    """Returns the parsed body, if it was signed with the secret within five minutes.

    Otherwise it raises `BadWebhook`. `body` is the raw bytes, and `secret` may be several, separated by
    spaces. A webhook is only a notification, so claim an approval before you act on it.
    """
    from standardwebhooks import Webhook, WebhookVerificationError

    if not isinstance(body, bytes | bytearray | str):
        raise Refused("invalid", "body: pass the bytes as they came; parsed JSON cannot be verified")
    try:
        keys = keys_in(secret or "")
    except ValueError as error:
        raise Refused("invalid", f"secret: {error}") from None
    for key in keys:
        try:
            Webhook(key).verify(body, dict(headers.items()), json_parse=False)
            event = json.loads(body)
        except (WebhookVerificationError, ValueError) as error:
            why = str(error)
        else:
            if isinstance(event, dict):
                return event
            why = "Its body is not a JSON object"
    raise BadWebhook(f"this webhook cannot be trusted: {why}")

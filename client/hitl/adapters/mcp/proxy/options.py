"""What the proxy is told on its command line and in its environment. It imports nothing of the MCP SDK."""

import hmac
import json
import os
import re
import socket
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from hitl._http.base_client import read_token_file, setting
from hitl.errors import Refused
from hitl.shared.constants import Code

_MIN_TOKEN_CHARACTERS = 16
_MAX_PORT = 65535
# A token of any kind that `hitl token create` makes.
_HITL_TOKEN = re.compile(r"hitl_[a-z]_[\w-]{20}")
# Shells, terminals, systemd and hosts set these anew at each start, and they choose no account or database.
_SESSION_VARIABLE = re.compile(
    r"_|SHLVL|(OLD)?PWD|COLUMNS|LINES|WINDOWID|GPG_TTY|SSH_(CLIENT|CONNECTION|TTY)|TMUX(_PANE)?|STY"
    r"|I?TERM_SESSION_ID|WT_SESSION|XDG_SESSION_ID|INVOCATION_ID|JOURNAL_STREAM|SYSTEMD_EXEC_PID"
    r"|CLAUDE_CODE_\w+|CLAUDE_PID|VSCODE_\w+"
)


@dataclass(frozen=True)
class Command:
    words: tuple[str, ...]
    environment: dict[str, str] = field(repr=False)

    @classmethod
    def without_secrets(cls, words: tuple[str, ...], secrets: list[str]) -> "Command":
        """The command inherits the environment, but for hitl's settings and any copy of its secrets."""
        environment = {
            name: value
            for name, value in os.environ.items()
            if not name.upper().startswith("HITL_") and not _holds_any(value, secrets)
        }
        return cls(words, environment)

    @property
    def identity(self) -> list[object]:
        """The same words reach other data on another machine, in another folder or with other settings."""
        lasting = {
            name: each for name, each in self.environment.items() if not _SESSION_VARIABLE.fullmatch(name)
        }
        return [socket.gethostname(), str(Path.cwd()), self.words, lasting]


@dataclass(frozen=True)
class Url:
    address: str
    headers: dict[str, str] = field(repr=False)

    @classmethod
    def with_credentials(cls, address: str, variables: Mapping[str, str], secrets: list[str]) -> "Url":
        """`variables` names, for each header, the environment variable that holds its value."""
        try:
            parts = urlsplit(address)
        except ValueError as error:
            raise _invalid(f"--url: {error}") from None
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise _invalid("--url must start with http:// or https://, and name a host")
        if parts.username or parts.password:
            raise _invalid(
                "--url must hold no user name or password; use HITL_UPSTREAM_TOKEN or --header-env"
            )
        token = _token("HITL_UPSTREAM_TOKEN")
        headers = {"authorization": f"Bearer {token}"} if token else {}
        for header, variable in variables.items():
            if not (value := setting(variable)):
                raise _invalid(f"--header-env: the variable for {header} is not set")
            headers[header.lower()] = value
        for header, value in headers.items():
            if not (value.isascii() and value.isprintable()):
                raise _invalid(f"the value of the {header} header must be one line of ASCII")
            if _holds_any(value, secrets):
                raise _invalid(
                    f"the {header} header would send the upstream a token of hitl's or the proxy's"
                )
        return cls(address, headers)

    @property
    def identity(self) -> list[object]:
        """The credentials say whose account it is."""
        return [self.address, self.headers]


@dataclass(frozen=True)
class Listen:
    host: str
    port: int
    token: str = field(repr=False)
    allowed_hosts: tuple[str, ...]

    @classmethod
    def read(cls, address: str, allowed_hosts: tuple[str, ...], hitl_token: str) -> "Listen":
        host, _, port = address.rpartition(":")
        if not (port.isascii() and port.isdigit() and int(port) <= _MAX_PORT):
            raise _invalid(f"--listen takes PORT or HOST:PORT, not {address!r}")
        token = _token("HITL_PROXY_TOKEN")
        if len(token) < _MIN_TOKEN_CHARACTERS:
            raise _invalid(
                f"--listen needs HITL_PROXY_TOKEN or HITL_PROXY_TOKEN_FILE, with {_MIN_TOKEN_CHARACTERS} "
                "characters or more; `openssl rand -hex 32` makes one"
            )
        if token in (hitl_token, _token("HITL_UPSTREAM_TOKEN")):
            raise _invalid("HITL_PROXY_TOKEN is given to the agent, so it must differ from the other tokens")
        return cls(host.strip("[]") or "127.0.0.1", int(port), token, allowed_hosts)


@dataclass(frozen=True)
class Options:
    upstream: Command | Url
    listen: Listen | None
    # What cards call the upstream.
    name: str | None
    workflow_id: str | None
    # How many seconds a call waits for people before it answers that it is pending.
    wait: float
    # How many seconds the upstream may be silent about a call.
    upstream_timeout: float
    hitl_token: str = field(repr=False)

    @property
    def identity(self) -> str:
        """The same for the same upstream. It is keyed, so that no password can be guessed from it."""
        described = json.dumps([self.name, self.upstream.identity], sort_keys=True)
        return hmac.new(self.hitl_token.encode(), described.encode(), "sha256").hexdigest()[:40]


def _token(variable: str) -> str:
    path = setting(f"{variable}_FILE")
    return setting(variable) or (read_token_file(path) if path else "")


def _holds_any(value: str, secrets: list[str]) -> bool:
    return bool(_HITL_TOKEN.search(value)) or any(secret in value for secret in secrets if secret)


def _invalid(message: str) -> Refused:
    return Refused(Code.INVALID, message)

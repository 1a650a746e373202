"""Settings from the environment and `.env`."""

import difflib
import io
import os
import re
from email.utils import formataddr, parseaddr
from pathlib import Path
from typing import Annotated, Any, Literal

from dotenv import dotenv_values
from dotenv.parser import parse_stream
from pydantic import AfterValidator, Field, ValidationError, model_validator
from pydantic_settings import BaseSettings, EnvSettingsSource, PydanticBaseSettingsSource, SettingsConfigDict

from bot.errors import OperatorError
from engine.config.notify import address
from engine.validation import explain, normalise_keywords
from hitl.shared.constants import DEFAULT_PORT
from hitl.shared.phrases import unknown
from hitl.webhooks import SECRET_PREFIX

ENV_FILE = Path(".env")
_CLIENT_SETTINGS = ("HITL_URL", "HITL_TOKEN", "HITL_TOKEN_FILE", "HITL_PATIENCE")
_CURLY_QUOTES = ("\u201c", "\u2018")


def _api_url(url: str) -> str:
    url = url.rstrip("/") + "/"
    if not (url.startswith(("http://", "https://")) and url.endswith("/api/")):
        raise ValueError("must start with https:// and end in /api/")
    return url


def _public_url(url: str) -> str:
    if url and not re.fullmatch(r"https?://[\w.:\[\]-]+/?", url, re.ASCII):
        raise ValueError("must be an address with no path, as in https://hitl.example.com")
    return url.rstrip("/")


def _smtp_host(host: str) -> str:
    if host and not re.fullmatch(
        r"(?:[\w-]{1,63}\.?)++|[\da-fA-F]*:[\da-fA-F]*:[\da-fA-F:]*", host, re.ASCII
    ):
        raise ValueError("must be only a host's name, as in smtp.example.com; the port is HITL_SMTP_PORT")
    return host


def _sender(text: str) -> str:
    name, mailbox = parseaddr(text)
    return text and formataddr((" ".join(name.split()), address(mailbox if "@" in mailbox else text)))


def _token(prefix: str, where: str) -> AfterValidator:
    def check(token: str) -> str:
        if token and not (token.startswith(prefix) and token.isascii() and len(token.split()) == 1):
            raise ValueError(
                f"must be one word that starts with {prefix}; copy it from the Slack app's {where}"
            )
        return token

    return AfterValidator(check)


def _signing_secret(secret: str) -> str:
    """Checks the secret's form at start, as a wrong one would otherwise show only at the first click."""
    if not re.fullmatch(r"[\w-]*", secret, re.ASCII) or secret.startswith(("xoxb-", "xapp-")):
        raise ValueError(
            "must be only the Signing Secret's letters and digits; "
            "copy it from the Slack app's Basic Information page"
        )
    return secret


def _unquoted(value: str) -> str:
    """`docker --env-file` and `kubectl --from-env-file` pass quotes on. Reads them as `.env` would."""
    if not value.lstrip().startswith(("'", '"')):
        return value
    binding = next(parse_stream(io.StringIO(f"NAME={value}")))
    return value if binding.value is None else binding.value


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_file_encoding="utf-8-sig", env_ignore_empty=True, extra="ignore", str_strip_whitespace=True
    )

    slack_bot_token: Annotated[str, _token("xoxb-", "OAuth & Permissions page")] = Field("", repr=False)
    slack_app_token: Annotated[str, _token("xapp-", "Basic Information page")] = Field("", repr=False)
    slack_signing_secret: Annotated[str, AfterValidator(_signing_secret)] = Field("", repr=False)
    hitl_slack_api_url: Annotated[str, AfterValidator(_api_url)] = "https://slack.com/api/"
    hitl_database_url: str = Field("sqlite:///hitl.db", repr=False)
    hitl_host: str = Field("127.0.0.1", min_length=1)
    hitl_port: int = Field(DEFAULT_PORT, ge=0, le=65535)
    hitl_public_url: Annotated[str, AfterValidator(_public_url)] = ""
    hitl_log_format: Literal["json", "text"] | None = None
    hitl_metrics_token: str = Field("", repr=False)
    hitl_smtp_host: Annotated[str, AfterValidator(_smtp_host)] = ""
    hitl_smtp_port: int | None = Field(None, ge=1, le=65535)
    hitl_smtp_tls: Literal["starttls", "implicit", "none"] | None = None
    hitl_smtp_user: str = ""
    hitl_smtp_password: str = Field("", repr=False)
    hitl_smtp_from: Annotated[str, AfterValidator(_sender)] = ""
    hitl_smtp_ca_file: Path | None = None
    hitl_config: Path = Path("hitl.yaml")

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        assert isinstance(env_settings, EnvSettingsSource)
        unquoted = {name: _unquoted(value or "") for name, value in env_settings.env_vars.items()}
        env_settings.env_vars = {name: value for name, value in unquoted.items() if value}
        return init_settings, env_settings, dotenv_settings

    @model_validator(mode="before")
    @classmethod
    def _accept_keywords_in_any_case(cls, given: dict[str, Any]) -> dict[str, Any]:
        return normalise_keywords(cls, given)

    def require_slack(self) -> None:
        if not self.slack_bot_token:
            raise OperatorError("SLACK_BOT_TOKEN is not set; run `hitl init`, or put it in .env")
        if not (self.slack_app_token or self.slack_signing_secret):
            raise OperatorError(
                "set SLACK_APP_TOKEN (Socket Mode) or SLACK_SIGNING_SECRET (HTTP); `hitl init` helps"
            )


_NAMES = [*(name.upper() for name in Settings.model_fields), *_CLIENT_SETTINGS]


def load_settings(**overrides: str) -> Settings:
    for name in os.environ:
        # Other programs may share the prefix, so only a near miss counts as a typo.
        if (
            name.startswith("HITL_")
            and name not in _NAMES
            and difflib.get_close_matches(name, _NAMES, cutoff=0.92)
        ):
            raise OperatorError(unknown("setting", name, _NAMES))
        if name in _NAMES and os.environ[name].startswith(_CURLY_QUOTES):
            raise OperatorError(f"{name} is in curly quotes; use straight ones, or none")
    if ENV_FILE.is_file():
        _check_env_file()
    try:
        return Settings(_env_file=ENV_FILE, **overrides)  # type: ignore[arg-type]
    except ValidationError as error:
        message = explain(error)
        for name in _NAMES:
            message = message.replace(f"{name.lower()}:", f"{name}:")
        raise OperatorError(message) from None


def variable(name: str) -> str:
    """Reads a variable that hitl.yaml names. The environment takes precedence over `.env`."""
    in_file = dotenv_values(ENV_FILE, encoding="utf-8-sig") if ENV_FILE.is_file() else {}
    return (_unquoted(os.environ.get(name, "")) or in_file.get(name) or "").strip()


def _check_env_file() -> None:
    """python-dotenv skips what it cannot read, which would leave a default in force unnoticed."""
    try:
        with ENV_FILE.open(encoding="utf-8-sig") as lines:
            bindings = list(parse_stream(lines))
    except UnicodeDecodeError:
        raise OperatorError(f"{ENV_FILE} is not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise OperatorError(f"cannot read {ENV_FILE}: {error.strerror}") from None
    values: dict[str, str | None] = {}
    for binding in bindings:
        source = binding.original.string
        line = binding.original.line + source[: len(source) - len(source.lstrip())].count("\n")
        where, name = f"{ENV_FILE}, line {line}", (binding.key or "").upper()
        if binding.error or (name and (binding.value is None or not name.replace(".", "_").isidentifier())):
            raise OperatorError(f"{where}: cannot be read; write NAME=value")
        # hitl.yaml may give a webhook's secret any name.
        is_a_secret = name.startswith("HITL_WEBHOOK_") or SECRET_PREFIX in (binding.value or "")
        known = name in _NAMES or is_a_secret
        if not known and (name.startswith("HITL_") or difflib.get_close_matches(name, _NAMES, cutoff=0.9)):
            raise OperatorError(f"{where}: {unknown('setting', name, _NAMES)}")
        if known and values.setdefault(name, binding.value) != binding.value:
            raise OperatorError(f"{where}: {name} is set twice, to different values; remove one")
        if known and (binding.value or "").startswith(_CURLY_QUOTES):
            raise OperatorError(f"{where}: {name} is in curly quotes; use straight ones, or none")

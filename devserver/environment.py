"""The environment variables of a `hitl` process."""

import os

from bot.sandbox import Sandbox
from devserver import ROOT

# A developer's own settings must never reach the process, or it could talk to their real workspace.
# Without cached bytecode, every process would compile the source again.
_NOT_INHERITED = ("HITL_", "SLACK_", "PYTHONDONTWRITEBYTECODE")
_PROXIES = ("http_proxy", "https_proxy")


def clean_environment(**variables: str) -> dict[str, str]:
    """This process's environment without its hitl, Slack and proxy settings, plus `variables`."""
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(_NOT_INHERITED) and name.lower() not in _PROXIES
    }
    # The process imports this checkout, whichever folder it runs in.
    python_path = [str(ROOT), str(ROOT / "client")]
    if inherited.get("PYTHONPATH"):
        python_path.append(inherited["PYTHONPATH"])
    return inherited | {"PYTHONPATH": os.pathsep.join(python_path)} | variables


def slack_tokens(slack: Sandbox) -> dict[str, str]:
    """The settings with which a server connects to the stand-in Slack in Socket Mode."""
    return {"SLACK_BOT_TOKEN": slack.bot_token, "SLACK_APP_TOKEN": slack.app_token}


def server_environment(slack: Sandbox, database_url: str, **variables: str) -> dict[str, str]:
    """A complete environment for a server that uses the stand-in Slack and the given database."""
    settings = slack_tokens(slack) | {"HITL_SLACK_API_URL": slack.api_url, "HITL_DATABASE_URL": database_url}
    return clean_environment(**settings | variables)

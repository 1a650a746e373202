"""`hitl policy check`, `explain` and `replay`."""

import shlex
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bot.cli.db_session import read_database
from bot.cli.policy import versions
from bot.cli.progress import Progress
from bot.errors import OperatorError
from hitl.cli.ask import read_details
from hitl.cli.options import json_object
from hitl.cli.output import tell
from hitl.shared.phrases import unknown
from hitl.shared.safe_text import safe

if TYPE_CHECKING:
    from engine.config.root import Config

_FILE = click.Path(path_type=Path)


@click.group()
def policy() -> None:
    """Check a config, see what its rules would do, and read its earlier versions."""


for _command in (versions.versions, versions.show, versions.diff):
    policy.add_command(_command)


@policy.command()
@click.argument("file", type=_FILE, required=False)
def check(file: Path | None) -> None:
    """Validate FILE (by default hitl.yaml), its policy folder and its rules' examples."""
    from bot.cli.policy import hours, stages

    path, config = load_or_exit(file)
    for name, each in config.policies.items():
        if problem := stages.why_never_met_as_written(each):
            raise click.ClickException(f"{path}: the policy {name} {problem}")
        for warning in (*stages.idle_settings(each), *hours.missing_holidays(each, time.time())):
            tell(f"warning: policy {name}: {warning}")
    rules = [rule for each in config.policies.values() for rule in each.rules]
    examples = sum(len(rule.examples.match) + len(rule.examples.no_match) for rule in rules)
    counts = f"policies: {len(config.policies):,}, rules: {len(rules):,}, examples: {examples:,}"
    _print([f"{path} is valid ({counts}). Its version is {config.version}."])
    with_hours = {name: each for name, each in config.policies.items() if each.hours}
    _print(f"Policy {name}: {hours.in_words(each, time.time())}." for name, each in with_hours.items())
    if not config.enabled:
        tell("warning: `enabled: false` approves every request without asking")


@policy.command(context_settings={"allow_interspersed_args": False})
@click.option("--file", type=_FILE, help="The config.  [default: hitl.yaml]")
@click.option(
    "--policy", "name", help="The policy that the caller names.  [default: default, or the only one]"
)
@click.option("--tool", help="[default: Bash, with a COMMAND]")
@click.option("--args", callback=json_object, metavar="JSON", help="The tool's arguments, or @FILE.")
@click.option("--facts", callback=json_object, metavar="JSON", help="The caller's facts, or @FILE.")
@click.option("--plan", type=click.File(encoding="utf-8-sig"), help="A file with a Terraform plan's text.")
@click.option("--caller", default="", help="The name of the token that asks.")
@click.option("--requested-by", metavar="PERSON")
@click.option(
    "--workspace",
    type=click.Path(exists=True, file_okay=False),
    help="The project in which the agent works.  [default: this repository or folder]",
)
@click.argument("command", nargs=-1)
def explain(file: Path | None, name: str | None, command: tuple[str, ...], **given: Any) -> None:
    """Say what one action would get, and why. Nothing is run, and nobody is asked.

    \b
    hitl policy explain 'git status && rm -r build'
    hitl policy explain --policy payments --tool refund --args '{"amount": 80}'
    """
    from bot.cli.policy.explain import explanation, request_for

    if not (command or given["tool"]):
        raise click.UsageError("give a shell command, or --tool with --args")
    own_options = {option for each in explain.params for option in each.opts if option.startswith("--")}
    if late := [word for word in command[1:] if word.partition("=")[0] in own_options]:
        raise click.UsageError(f"put {late[0]} before the command, or the whole command in quotes")
    if command:
        text = command[0] if len(command) == 1 else shlex.join(command)
        given |= {"tool": given["tool"] or "Bash", "args": {**(given["args"] or {}), "command": text}}
    given["plan"] = read_details(None, given["plan"])
    _, config = load_or_exit(file)
    name = name or (next(iter(config.policies)) if len(config.policies) == 1 else "default")
    if name not in config.policies:
        raise OperatorError(f"--policy: {unknown('policy', name, config.policies)}")
    _print(explanation(config, request_for(config, name, **given)))


@policy.command()
@click.argument("file", type=_FILE)
@click.option("--since", default="", metavar="TIME", help="A date in UTC, a quarter, or a duration ago.")
@click.option("--policy", "name", help="Only requests that named this policy, or were asked under it.")
@click.option("--examples", default=5, type=click.IntRange(0), show_default=True, help="For each change.")
def replay(file: Path, since: str, name: str | None, examples: int) -> None:
    """Say what FILE would have changed for the stored requests. It only reads the database."""
    from bot.audit.report_query import query_of
    from bot.replay.history import replay_history
    from bot.replay.report import report
    from engine.errors import Refusal

    try:
        start = query_of(time.time(), since=since).since
    except Refusal as refusal:
        raise click.UsageError(f"--{refusal.message}") from None
    _, config = load_or_exit(file)
    progress = Progress("requests replayed")
    with read_database() as database:
        tally = replay_history(database, config, start or 0, name, examples, progress.add)
    progress.clear()
    if name and name not in config.policies and not tally.total:
        raise OperatorError(f"--policy: {unknown('policy', name, config.policies)}")
    _print(report(tally))


def load_or_exit(file: Path | None) -> tuple[Path, "Config"]:
    from bot.config.loader import load_config, main_file_for
    from bot.config.settings import load_settings

    configured = load_settings().hitl_config
    path = main_file_for(file, configured) if file else configured
    try:
        return path, load_config(path)
    except OperatorError as error:
        for each in error.problems:
            tell(each)
        sys.exit(1)


def _print(lines: Iterable[str]) -> None:
    for line in lines:
        click.echo(safe(line))

"""Judges a program that has no rule of its own by the verbs among its arguments."""

import re
from collections.abc import Sequence

from engine.shell.options import Options
from engine.shell.programs import DESTRUCTIVE_PROGRAMS, INTERPRETERS, SHELLS, VERB_LENGTHS, family, names
from engine.shell.syntax import Command, Word

# The options that tools such as docker and kubectl take before their verb.
TOOL_OPTIONS = Options(
    "-c= -C= -f= -H= -n= -p= -s= --context= --env-file= --file= --host= --kubeconfig= --namespace= "
    "--profile= --project-name= --region="
)
_PROSE_OPTIONS = names(
    "-m --body --comment --description --grep --message --msg --notes --pattern --prompt --reason --regexp "
    "--search --subject --summary --text --title"
)
_DESTRUCTIVE_VERBS = names(
    """
    autoremove decommission del delete deletion deregister destroy drop dropall erase expunge forget nuke
    obliterate prune purge remove reset rm teardown terminate truncate uninstall unpublish wipe
    """
)
# Destructive words that hold none of those verbs, and harmless options that hold one.
_DESTRUCTIVE_WORDS = names(
    "--accept-data-loss --full-refresh close-account flushall flushdb force_reset luksformat rb"
)
_HARMLESS_WORDS = names("--cap-drop --rm --force-rm")
# After one of these, a tool's other arguments are names, as in `kubectl logs delete-old-rows`.
_DATA_VERBS = names(
    """
    add build describe diff explain get help info inspect install list logs ls plan search show status test
    view
    """
)
_GH_DATA_VERBS = _DATA_VERBS | names("checkout checks comment create edit issues prs review watch")
# A word from each set, as in `rails db:reset` or `alembic downgrade`, means that data is thrown away.
_DATABASE_WORDS = names(
    "alembic artisan database db dbmate django-admin ecto flyway goose liquibase manage.py migrate migration "
    "migrations prisma schema"
)
_UNDOING_WORDS = names("clean down downgrade flush fresh redo refresh reset revert rollback undo zero")
# For a program, sets of words that destroy something when all of them are present.
_COMBINATIONS = {
    "az": ("--mode Complete",),
    "bq": ("--replace",),
    "docker": ("down -v", "down --volumes", "down --rmi", "up -V", "up --renew-anon-volumes"),
    "dotnet": ("database update 0",),
    "drizzle-kit": ("push --force",),
    "gh": ("sync --force",),
    "gsutil": ("rsync -d",),
    "helm": ("un",),
    "hg": ("revert", "strip", "update -C", "update --clean"),
    "iptables": ("-F", "--flush"),
    "journalctl": ("--vacuum-files", "--vacuum-size", "--vacuum-time"),
    "kubectl": ("drain", "replace --force", "apply --force"),
    "crontab": ("-r",),
    "pg_restore": ("-c", "--clean"),
    "php": ("doctrine:fixtures:load",),
    "pulumi": ("down",),
    "rails": ("db:schema:load", "db:seed:replant", "db:setup"),
    "rclone": ("sync", "deletefile", "move"),
    "robocopy": ("/MIR", "/mir", "/PURGE", "/purge"),
    "svn": ("revert",),
    "terraform": ("apply -replace", "state push", "taint"),
    "wp": ("site empty",),
    "zfs": ("rollback",),
    "zip": ("-m",),
}
_ALIASES = {
    "docker-compose": "docker",
    "oc": "kubectl",
    "podman": "docker",
    "podman-compose": "docker",
    "rake": "rails",
    "terragrunt": "terraform",
    "tofu": "terraform",
}
_NAME = re.compile(r"[\w:-]++")
_HTTP_DELETE = re.compile(r"-[a-z]*xdelete")
# Elasticsearch deletes on a POST, and Ansible by a state.
_DELETING_TEXT = re.compile(r"/_delete_by_query\b|\bstate=absent\b")
_CAMEL_CASE_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])")


def asks_for_help(command: Command) -> bool:
    return [word.text for word in command.arguments] in (["--help"], ["--version"])


def is_prose(arguments: Sequence[Word], position: int) -> bool:
    """Whether an argument is the value of an option such as `--message`."""
    text = arguments[position].text
    if "=" in text and text.partition("=")[0] in _PROSE_OPTIONS:
        return True
    return position > 0 and arguments[position - 1].text in _PROSE_OPTIONS and " " in text


def takes_data(command: Command) -> bool:
    """Whether it is a known tool with a verb after which the arguments are only names."""
    name = family(command.program)
    # In these, a word such as `logs` may name a service, and the verb may come at any depth.
    if name not in VERB_LENGTHS or name in ("az", "gcloud", "rails", "rake"):
        return False
    read = TOOL_OPTIONS.read(command.arguments)
    verb = [word.text for word in read.operands[: VERB_LENGTHS[name]]]
    if not read.known or len(verb) < VERB_LENGTHS[name] or verb[0].startswith("-"):
        return False
    return verb[-1] in (_GH_DATA_VERBS if name == "gh" else _DATA_VERBS) and not _is_destructive(verb[0])


def destroys(command: Command) -> bool:
    if takes_data(command):
        return False
    name = family(command.program)
    if not command.guessed and _has_computed_verb(command, VERB_LENGTHS.get(name, 0)):
        return True
    arguments = command.arguments
    texts = [word.text.strip() for at, word in enumerate(arguments) if not is_prose(arguments, at)]
    if _has_destructive_name(command):
        return True
    if any(map(_DELETING_TEXT.search, texts)):
        return True
    texts += [_CAMEL_CASE_BREAK.sub("-", text) for text in texts if _is_camel_case(text)]
    if any(map(_is_destructive, texts)):
        return True
    parts = {name}
    for text in texts:
        base = text.lower().rpartition("/")[2]
        if not text.startswith("-") and " " not in text:
            parts.add(base)
            if _NAME.fullmatch(text):
                parts.update(re.split("[:_-]", base))
            if base.startswith("ecto."):
                parts.update(base.split("."))
    is_compose = "compose" in parts or name.endswith("-compose")
    if parts & _DATABASE_WORDS and parts & _UNDOING_WORDS and not is_compose:
        return True
    present = {flag for text in texts for flag in _spellings(text)}
    return any(present.issuperset(each.split()) for each in _COMBINATIONS.get(_ALIASES.get(name, name), ()))


def _has_destructive_name(command: Command) -> bool:
    """Whether the program's or script's name has such a verb, as in `delete_users.sh` or `Remove-AzVM`."""
    words = [command.words[0]]
    name = family(command.program)
    if name in SHELLS or name in INTERPRETERS:
        words += Options().read(command.arguments).operands[:1]
    for word in words:
        file_name = _CAMEL_CASE_BREAK.sub("-", word.text.rpartition("/")[2]).lower()
        parts = re.split(r"[._-]", file_name)
        if not _DESTRUCTIVE_VERBS.isdisjoint(parts) and not {"test", "spec"} & set(parts):
            return True
    return False


def _is_camel_case(text: str) -> bool:
    """Whether it is in lower camel case, like the verb `eraseDisk` and unlike the name `TestDelete`."""
    return text.isalpha() and text[0].islower() and not text.islower()


def _has_computed_verb(command: Command, length: int) -> bool:
    rest = command.arguments
    for _ in range(length):
        operands = TOOL_OPTIONS.read(rest).operands
        if operands and (operands[0].computed or operands[0].glob):
            return True
        rest = operands[1:]
    return False


def _is_destructive(text: str) -> bool:
    """Finds the verb in `delete`, `db:drop`, `terminate-instances` and `--request=DELETE`."""
    name, _, value = text.lower().partition("=")
    if value in _DESTRUCTIVE_VERBS or name in _DESTRUCTIVE_WORDS or name in DESTRUCTIVE_PROGRAMS:
        return True
    if not _NAME.fullmatch(name) or name in _HARMLESS_WORDS or name.startswith("--no-"):
        return False
    parts = [part.partition("_")[0] for part in re.split("[:-]", name)]
    # Short options such as `-rm` are bundles of letters.
    if name.startswith("-") and parts[1:] in (["rm"], ["del"]):
        return False
    return not _DESTRUCTIVE_VERBS.isdisjoint(parts) or bool(_HTTP_DELETE.fullmatch(name))


def _spellings(text: str) -> set[str]:
    name = text.partition("=")[0]
    if name.startswith("-") and not name.startswith("--"):
        return {name, *(f"-{letter}" for letter in set(name[1:]))}
    return {name}

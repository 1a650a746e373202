"""Spots commands that destroy things. It helps an honest caller and errs towards asking. It is no sandbox."""

import re

from engine.paths import is_temporary

_COMMENT = re.compile(r"/\*.{0,200}?\*/|(?<!\S)-- [^\n]{0,200}+\n", re.DOTALL)
_STATEMENT = re.compile(
    r"""\b(?:drop\s++(?:temporary\s++)?(?:table|database|schema|column|index|view|materialized|user|role|owned|keyspace|partition)
           | truncate\s++\S
           | delete\s++(?:\w++\s++)?from
           | alter\s++table\b[^;]{0,300}?\bdrop
           | git\s(?:(?!\bgit\s)[^;&|\n]){0,200}?  # A later git gets its own turn.
             (?:\bclean\s++-|--hard\b|\bbranch\s++-D\b|\bstash\s++clear
               |\bpush\b[^;&|\n]{0,200}?\s(?:-[a-z]*f|--force|[:+]\w))
           | dd\s(?:(?!\bdd\s)[^;&|\n]){0,200}?\bof=
           | (?:db:|migrate\s++)reset\b | manage\.py\s++flush | alembic\s++downgrade
           | compose\s++down\b[^;&|\n]{0,200}?\s(?:-v|--volumes)\b
           | (?:rmtree|rm(?:dir)?Sync|remove|unlink|(?:drop|delete)\w{0,30})\(
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_TOKEN = re.compile(r"""(?:'[^']*+'|"[^"]*+"|[^\s;&|()`])++|[;&|()`\n]""")
_REDIRECTION = re.compile(r"\d?(?<!>)>++(?:/dev/null|&\d)")
_REMOVERS = {"rm", "rmdir", "rmi", "unlink", "shred", "del", "erase", "rd", "remove-item", "rimraf"}
_VERB = re.compile(
    r"-{0,2}(?:\w++:)?(?:delete|destroy|purge|prune|drop|terminate|uninstall|remove)(?:-[\w-]++)?"
    r"|-xdelete|--request=delete|userdel|dropdb|dropuser|flushall|flushdb|wipefs|mkfs(?:\.\w++)?|rb"
)
_RUNS_A_SCRIPT = re.compile(r"-[a-z]{0,3}c")
_MOST_NESTING = 3


def is_destructive(command: str) -> bool:
    readings = {command, _COMMENT.sub(" ", command)}
    return any(map(_STATEMENT.search, readings)) or _removes(command, 0, prose=False)


def _removes(command: str, depth: int, prose: bool) -> bool:
    words: list[str] = []
    for token in [*_TOKEN.findall(_REDIRECTION.sub("", command).replace("`", " $`")), "\n"]:
        if token not in ";&|()`\n":
            words.append(token)
        elif words and _simple_command_removes(words, depth, prose):
            return True
        else:
            words = []
    return False


def _simple_command_removes(words: list[str], depth: int, prose: bool) -> bool:
    plain = [word.replace('"', "").replace("'", "") for word in words]
    for position, word in enumerate(plain):
        name = word.rpartition("/")[2].lstrip("\\").lower()
        if name in _REMOVERS:
            targets = [each for each in plain[position + 1 :] if not each.startswith("-")]
            # What `docker rm` or `xargs rm` removes is not named by a path that follows.
            runs_it = all(each in ("sudo", "command") for each in plain[:position])
            return not (runs_it and targets and all(map(is_temporary, targets)))
        if not prose and _VERB.fullmatch(name if "/bin/" in word or "/sbin/" in word else word.lower()):
            return True
        if " " in word and depth < _MOST_NESTING:
            inner = words[position][1:-1] if words[position][0] in "'\"" else word
            # Unless a shell is to run it, a quoted verb is as likely to be prose, as in a commit message.
            script = plain[0] in ("ssh", "eval") or (
                position > 0 and _RUNS_A_SCRIPT.fullmatch(plain[position - 1])
            )
            if _removes(inner, depth + 1, prose=not script):
                return True
    return False

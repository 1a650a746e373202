"""Finds secrets in text.

A secret is *certain* if its own characters show it to be a credential, as a provider's token does. Such a
match covers only characters that a token is made of, so it cannot hide a command. A secret is *guessed* if
only the name or flag before it says so. A guess may cover anything, so an approver sees it before approving.

Every pattern repeats possessively or boundedly, which keeps the time linear.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

MASK = "[masked]"


class Span(NamedTuple):
    start: int
    end: int
    certain: bool


# Programs that take a password after a one-letter flag.
PASSWORD_FLAGS = {
    **dict.fromkeys(("mysql", "mariadb", "mongo", "sshpass", "login", "cqlsh", "7z"), "-p"),
    **dict.fromkeys(("sqlcmd", "zip", "mosquitto", "ipmitool"), "-P"),
    "redis-cli": "-a",
    "ldap": "-w",
}
# These take their password only with no space after the flag. The next word is a database or a file.
_ATTACHED_PASSWORD = ("mysql", "mariadb", "7z")
_USER = r"""["']?[\w.@\\-]{1,100}+"""
# Other places in which a program takes a password. Each pattern starts at an argument and ends at the value.
PASSWORD_POSITIONS = {
    "curl": rf"(?:-[A-Za-z]{{0,8}}[uU][ ]?|--(?:proxy-)?user[ =]){_USER}:",
    "http ": rf"(?:-a[ ]|--auth[ =]){_USER}:",
    "lftp": rf"-u[ ]{_USER},",
    "smbclient": rf"(?:-U[ ]?|--user[ =]){_USER}%",
    "sqlplus": r"\w{1,100}+/(?=[^\s@]{1,100}+(?:@|\s|\Z))",
    "mysql": r"password[ ]",
    "redis-cli": r"(?i:auth)[ ](?:\w{1,100}+[ ](?=[^\s;&|-]))?",
    "rabbitmqctl": r"(?:add_user|change_password)[ ]\S{1,100}+[ ]",
    "htpasswd": r"(?:-[A-Za-z]{0,4}b[A-Za-z]{0,4}+)(?:[ ][^\s;&|]{1,200}+){1,4}[ ](?=[^\s;&|<>])",
    "gh secret": r"(?:-b|--body)[ =]",
    "put-parameter": r"--value[ =]",
}
_KEY_USES = (
    "api",
    "access",
    "secret",
    "private",
    "account",
    "auth",
    "client",
    "master",
    "signing",
    "encryption",
)
_AFTER_A_KEY_USE = "|".join(f"(?<={use}{joint})" for use in _KEY_USES for joint in ("", "[_-]"))
# An upper-case name such as STRIPE_KEY is taken for a credential, unless one of these words comes before KEY.
_PLAIN_KEY_USES = (
    "SORT PRIMARY FOREIGN PARTITION HASH RANGE UNIQUE INDEX ROW SHARD GROUP LOOKUP CACHE OBJECT S3 "
    "ROUTING IDEMPOTENCY PROJECT ISSUE PUBLIC PUBLISHABLE"
)
_NOT_AFTER_A_PLAIN_USE = "".join(rf"(?<!(?<![A-Z]){use}_)" for use in _PLAIN_KEY_USES.split())
_VARIABLE_KEY = rf"(?-i:(?<=[A-Z0-9]_)(?=KEY(?!S)){_NOT_AFTER_A_PLAIN_USE}KEY)"
# Other pins are hardware or versions, as in `gpio_pin`.
_PIN_OWNERS = ("user", "admin", "account", "customer", "card", "atm", "sim", "login", "security")
_AFTER_A_PIN_OWNER = "|".join(f"(?<={owner}{joint})" for owner in _PIN_OWNERS for joint in ("", "[_-]"))
PASSWORD_WORDS = "password|passwd|passphrase|passcode"
# PWD=/home/ana is the working directory.
_PWD = "pwd(?!=/)|(?<![A-Za-z0-9])pw"
# Most words that end in `pass` are English, and `pass=12` counts tests.
_AFTER_AN_OWNER = "|".join(
    f"(?<={owner})" for owner in ("[_-]", "admin", "db", "key", "ssh", "store", "user")
)
_PASS = rf"(?:{_AFTER_AN_OWNER})pass|(?<![A-Za-z0-9])pass(?=[=:][A-Za-z])"
_PASSWORD_NAME = f"{PASSWORD_WORDS}|{_PWD}|{_PASS}"
# These words also name things that are no secret, such as the token USDC or the secret prod-db.
_VAGUE_NAME = "token|secret|credentials?|cookie|(?<=_)auth"
_SUFFIX = r"(?:[_-]?(?:[0-9]|confirm(?:ation)?|string|value|base|hash|new|old|plain(?:text)?))?"
# The end of a name that holds a secret, such as the end of DB_PASSWORD or apiKey.
SECRET_NAME = (
    rf"(?:(?P<password>{_PASSWORD_NAME})|(?P<vague>{_VAGUE_NAME})|(?:{_AFTER_A_KEY_USE})key"
    rf"|{_VARIABLE_KEY}|(?=pin)(?:{_AFTER_A_PIN_OWNER})pin){_SUFFIX}"
)

_TOKEN = r"""(?x)(?:(?<![A-Za-z0-9])|(?<=\\n))(?P<secret>
        (?:xox[abeprs]|xapp|glpat)-[A-Za-z0-9_-]{10,}+
      | (?:gh[oprsu]|github_pat|hitl_[cpr]|whsec|[rs]k_live|[rs]k_test)_[A-Za-z0-9_-]{20,}+
      | (?P<common_prefix>sk-|pypi-|npm_|hf_)(?=[\w-]{0,99}?[A-Za-z0-9]{16})[A-Za-z0-9_-]{20,}+
      | (?:AKIA|ASIA)[A-Z0-9]{16}(?![A-Za-z0-9])
      | AIza[A-Za-z0-9_-]{35}
      | (?<![_-])eyJ[A-Za-z0-9_-]{8,}+\.[A-Za-z0-9_-]{8,}+\.[A-Za-z0-9_-]{8,}+
    )"""
_LOOKS_RANDOM = r"[a-z0-9][A-Z]|[A-Z][0-9]|[0-9a-f]{32}"
_TELEGRAM_TOKEN = r"(?<=[0-9]{6}):(?P<secret>AA[A-Za-z0-9_-]{30,}+)"
_SLACK_WEBHOOK = (
    r"hooks\.slack\.com/(?:services|workflows|triggers)/(?:\w{1,24}/){2,3}(?P<secret>[A-Za-z0-9]{16,}+)"
)
# A key's lines can be indented, or be those that a diff adds or removes.
_BREAK = r"(?:\r?\n|\\n)[-+]?[ \t]{0,40}+"
_PRIVATE_KEY = (
    rf"-----BEGIN [A-Z ]{{0,20}}PRIVATE KEY-----(?:{_BREAK}(?:Proc-Type|DEK-Info): [\w,-]++)*+"
    rf"(?:{_BREAK}(?=\r?\n|\\n))?"
    rf"(?P<secret>(?:{_BREAK}(?:[A-Za-z0-9+/]{{60,}}+|(?=[a-z0-9]*+[A-Z])[A-Za-z0-9+/]{{8,}}+)=*+)++)"
)
_BEARER = (
    r"""(?i)(?:(?P<header>authorization["']?(?::[ ]?["']?|=)(?:basic|token|bearer|apikey))[ ]{1,4}"""
    r"""|authorization:[ ]?(?:[a-z]{1,20}+[ ])?|(?<![\w=])bearer[ ]{1,4})"""
    r"(?(header)|(?:(?=[\w.~+/-]{0,40}[0-9])|(?=[\w-]{16})))(?P<secret>[A-Za-z0-9][\w.~+/-]{7,}+=*+)"
)
# The password runs to the last @ before the path. Digits before a slash are a port number.
_URL_PASSWORD = (
    r"://[\w.%+-]{0,100}+(?P<email>@[\w.-]{1,100}+)?:(?![0-9]{1,5}[/?#]|\$[({A-Z_])"
    r"(?P<secret>[^\s/]{1,200}|(?(email)(?!)|[^\s@]{1,200}))@"
)
# The user and the password before `@tcp(host)`, in the address that Go's MySQL driver takes.
_DSN_PASSWORD = r"""(?<![^\s"'=])\w{1,100}+:(?P<secret>\S{1,200}+)\Z"""
# As in `echo WORD | docker login --password-stdin`.
_PIPED_PASSWORD = (
    r"""echo[ ](?=[^\n|]{1,210}+\|)(?:-n[ ])?"""
    r"""(?P<quote>["']?)(?P<secret>[^\n|]{1,200}?)(?P=quote)[ ]?\|[^\n|;&]{0,200}?"""
    r"(?:password-stdin|passwd\b|sudo[ ]-k?S|secret[ ](?:set|create|put))"
)

# Each of these ends where a value begins.
_ASSIGNMENT = rf"""(?ix){SECRET_NAME}(?:
      \\?["']?,?\s{{1,60}}+[-+]?[ ]{{0,60}}+"?value"?[ ]?[:=][ ]?  # A name with its value, as in Kubernetes.
    | (?P<spaced>:[ ]\w{{1,20}}+[ ]=[ ] | :[ ]{{1,20}}+ | [ ]{{1,20}}+(?:=>|:=|=(?!=))[ ]?)
    | \\?["']\]?[ ]?(?::|=>|=(?!=))[ ]?(?!\s)
    | =(?!=) | :(?=["']) | (?<=pass):
    | >(?P<element>[^<\n]{{1,500}}+)</
    | (?P<prose>[ ](?:is|to)[ ])
    | (?P<beside>[ ])
)"""
_USER_FLAG = r"""(?<!\S)(?:-u[ ]?|--user[ =])["']?[\w.@-]{1,100}+:(?![0-9]++(?!\S)|[$/])"""
# As in `net user NAME PASSWORD /add`. A slash starts an option, and an asterisk asks for a prompt.
_NET_USER = (
    r"""(?i)(?<![\w.-])net(?:\.exe)?[ ]user[ ]{1,20}+(?:"[^"\n]{1,100}+"|[^\s/;&|"]{1,100}+)"""
    r"[ ]{1,20}+(?![/*;&|<>])"
)
# As in `auth=("me", "password")` or `HTTPBasicAuth(user, "password")`.
_OPENS_A_PAIR = r"""["']?[ ]?[=:]?[ ]?[(\[]"""
_AUTH_PAIR = (
    rf"""(?i)auth{_OPENS_A_PAIR}\s{{0,40}}+(?:\\?["'][^"'\n]{{0,100}}+["']|[\w.]{{1,100}}+)"""
    r""",\s{0,40}+(?=\\?["'])"""
)
_SQL_PASSWORD = r"""(?i)identified (?:with \w{1,40} )?by (?=["'])"""

_QUOTED = r"""(?x)\\"(?P<escaped>(?:[^\\\n]|\\(?!"))*+)\\"
    | "(?P<double>(?:[^"\\\n]|\\.)*+)"
    | '(?P<single>(?:[^'\n]|'"'"'|'\\''|'')*+)'"""
# A word ends early where the next `name=` of a query or a connection string begins.
_NEXT_NAME = r"[&;]\w[\w ]{0,30}="
_WORD = rf"""(?:(?!{_NEXT_NAME}|\\n)[^\s"']|["'](?=\w))++"""
_WORD_SO_FAR = r"""(?P<quote>["']?)(?P<dash>-?)[^\s"']*+\Z"""
_LINE_SO_FAR = r"(?:\A|\n)[-+ \t]*+[\w.-]*+\Z"
_REFERENCE = rf"\$[A-Z_][A-Z0-9_]*+|\$\{{[^\n]*\}}|\$\([^\n]*\)|\{{\{{[^\n]*\}}\}}|\*++|{re.escape(MASK)}|"
# What stands where a value would in source code: a substitution, a call, a type, a variable of the same name.
_CODE = rf"""(?x)\$[({{] | [`{{(<\[] | -- | [A-Za-z_][\w.]{{0,100}}+[(\[]
    | (?: none|None|null|nil|[Tt]rue|[Ff]alse|undefined|str|[Ss]tring|bytes|int|await|new|[|>][-+]?
        | (?:[a-z_]{{1,30}}+\.){{0,3}}(?:[a-z]{{1,20}}+_){{0,3}}(?:{PASSWORD_WORDS}|token|secret|key)
      )(?=[;,)]?(?:\s|\Z))"""
_LOOK_BACK = 80

# Compiled on first use, since most commands never meet a secret and must start quickly.
compiled = cache(re.compile)

# A finder takes a text and the position of a keyword in it, and returns the secret there, if any.
Finder = Callable[[str, int], Span | None]


def _finder_for_match(pattern: str, certain: bool) -> Finder:
    def find(text: str, at: int) -> Span | None:
        found = compiled(pattern).match(text, at)
        if found is None:
            return None
        return Span(*found.span("secret"), True) if certain else _guessed_span(text, *found.span("secret"))

    return find


def _find_token(text: str, at: int) -> Span | None:
    found = compiled(_TOKEN).match(text, at)
    if found is None:
        return None
    start, end = found.span("secret")
    if text.startswith("(", end):
        return Span(end, end, False)  # It is a function's name.
    # Ordinary names start with these prefixes too.
    is_a_name = found["common_prefix"] and not compiled(_LOOKS_RANDOM).search(found["secret"])
    return Span(start, end, certain=not is_a_name)


def _finder_for_value_after(pattern: str) -> Finder:
    def find(text: str, at: int) -> Span | None:
        found = compiled(pattern).match(text, at)
        return _find_value(text, at, found.end()) if found else None

    return find


def _finder_for_program(program: str) -> Finder:
    positions = [PASSWORD_POSITIONS[program]] if program in PASSWORD_POSITIONS else []
    if flag := PASSWORD_FLAGS.get(program):
        positions.append(flag if program in _ATTACHED_PASSWORD else f"{flag}[ ]?")
    other_arguments = r"(?:[ ]++[^\s;&|]{1,200}+){0,20}?"
    pattern = rf"""{program.strip()}\w{{0,10}}+{other_arguments}[ ]++["']?(?P<flag>{"|".join(positions)})"""

    def find(text: str, at: int) -> Span | None:
        found = compiled(pattern).match(text, at)
        if found is None:
            return None
        # A quote may open before the flag or before the user's name, and the value then runs until it closes.
        last_word = max(found.start("flag"), text.rfind(" ", at, found.end()) + 1)
        if text.startswith(("'", '"'), last_word) and last_word < found.end():
            last_word += 1
        span = _find_value(text, min(last_word, found.end() - 1), found.end())
        if span and program == "sqlplus":
            password, _, _ = text[span.start : span.end].partition("@")
            return Span(span.start, span.start + len(password), False)
        return span

    return find


def _find_dsn_password(text: str, at: int) -> Span | None:
    found = compiled(_DSN_PASSWORD).search(text, max(0, at - _LOOK_BACK), at)
    return _guessed_span(text, *found.span("secret")) if found else None


def _find_assigned_value(text: str, at: int) -> Span | None:
    found = compiled(_ASSIGNMENT).match(text, at)
    if found and found["element"]:
        return _guessed_span(text, *found.span("element"))
    if not (found and (span := _find_value(text, at, found.end()))):
        return None
    value, is_quoted = text[span.start : span.end], span.start > found.end()
    if found["prose"]:
        # "The password is wrong" and "send the password to ana@example.com" give none.
        has_digit_and_letter = any(map(str.isdigit, value)) and any(map(str.isalpha, value))
        return span if found["password"] and has_digit_and_letter and "@" not in value else None
    if found["beside"]:
        is_a_flag = _word_so_far(text, at)["dash"]
        is_sql = found["password"] and is_quoted
        is_random = len(value) >= 20 and compiled(_LOOKS_RANDOM).search(value)
        return span if is_a_flag or is_sql or is_random or _is_being_set(text, at) else None
    if is_quoted:
        return span
    if found["spaced"] and found["vague"]:
        # Prose and code are full of these, so the value must look like more than a word.
        return span if len(value) >= 16 or any(map(str.isdigit, value)) else None
    if found["spaced"] and compiled(_LINE_SO_FAR).search(text[max(0, at - _LOOK_BACK) : at]):
        # In YAML and INI files a value runs to the end of its line.
        rest = compiled(r"[^\r\n]*+").match(text, span.start)
        return Span(span.start, rest.end(), False) if rest else span
    return span


def _find_auth_value(text: str, at: int) -> Span | None:
    if pair := compiled(_AUTH_PAIR).match(text, at):
        return _find_value(text, at, pair.end())
    return _find_assigned_value(text, at)


def _is_being_set(text: str, at: int) -> bool:
    """As in `git config user.password WORD`. The punctuation tells the name of a setting from prose."""
    *before, name = text[max(0, at - _LOOK_BACK) : at + 1].rsplit(None, 2)
    return bool(before) and before[-1] in ("set", "config", "--global") and any(c in name for c in "._:")


def _find_value(text: str, name_at: int, start: int) -> Span | None:
    """The value that begins at `start`, unless it is code or a placeholder."""
    if quoted := compiled(_QUOTED).match(text, start):
        return _guessed_span(text, *quoted.span(quoted.lastindex or 0))
    if compiled(_CODE).match(text, start):
        return None
    # In '--password=two words' the quote opens before the name, and the value runs until it closes.
    quote = _word_so_far(text, name_at)["quote"]
    if quote and quote not in text[name_at:start]:
        # In 'user=a&password=b&db=c', the separator before the name shows that this is a list of parameters.
        is_in_a_list = compiled(r"[&;?][\w.-]*+\Z").search(text, max(0, name_at - _LOOK_BACK), name_at)
        stop = f"(?!{_NEXT_NAME})" if is_in_a_list else ""
        enclosed = compiled(rf"""(?:{stop}[^{quote}\n]|'"'"')++""").match(text, start)
        return _guessed_span(text, *enclosed.span()) if enclosed else None
    word = compiled(_WORD).match(text, start)
    return _guessed_span(text, start, start + len(word[0].rstrip(";,.:)}"))) if word else None


def _guessed_span(text: str, start: int, end: int) -> Span | None:
    return None if compiled(_REFERENCE).fullmatch(text, start, end) else Span(start, end, False)


def _word_so_far(text: str, at: int) -> re.Match[str]:
    """Says whether the word that holds this position opened with a quote, or with a dash."""
    before = text[max(0, at - _LOOK_BACK) : at + 1].rsplit(None, 1)[-1]
    found = compiled(_WORD_SO_FAR).search(before)
    assert found is not None
    return found


# The keywords with which secrets start, and the finder for each. A quick scan finds the keywords, and the
# slower patterns are tried only at those positions.
_STARTS: dict[str, Finder] = {
    start: finder
    for starts, finder in (
        ("xox xapp- gho_ ghp_ ghr_ ghs_ ghu_ github_pat_ hitl_ npm_ hf_ whsec_", _find_token),
        ("sk_ rk_ sk- glpat- pypi- akia asia aiza eyj", _find_token),
        (":aa", _finder_for_match(_TELEGRAM_TOKEN, certain=True)),
        ("hooks.slack", _finder_for_match(_SLACK_WEBHOOK, certain=True)),
        ("-----begin", _finder_for_match(_PRIVATE_KEY, certain=True)),
        ("bearer authorization", _finder_for_match(_BEARER, certain=False)),
        ("://", _finder_for_match(_URL_PASSWORD, certain=False)),
        ("token secret credential cookie pass pw key pin", _find_assigned_value),
        ("auth", _find_auth_value),
        ("-u --user", _finder_for_value_after(_USER_FLAG)),
        ("identified", _finder_for_value_after(_SQL_PASSWORD)),
        ("@tcp(", _find_dsn_password),
        ("echo", _finder_for_match(_PIPED_PASSWORD, certain=False)),
    )
    for start in starts.split()
} | {program: _finder_for_program(program) for program in PASSWORD_FLAGS | PASSWORD_POSITIONS}
_STARTS |= dict.fromkeys(("net user", "net.exe user"), _finder_for_value_after(_NET_USER))
_ANY_START = "|".join(map(re.escape, _STARTS))
# Every start contains one of these characters, and is searched for by the rarest that it has.
_RAREST_CHARACTERS_FIRST = "zjxqkb/_hwpf-cg:iu"
_SHORT_TEXT_LENGTH = 200


@cache
def _scans() -> list[re.Pattern[str]]:
    """Builds one pattern for each rare character, which matches every start that is searched for by it.

    `re` finds a fixed first character about fifty times as fast as it tries alternatives at each position.
    """
    branches: dict[str, list[str]] = {}
    for start in _STARTS:
        rare = next(each for each in _RAREST_CHARACTERS_FIRST if each in start)
        branch = f"{re.escape(start.partition(rare)[2])}(?<=({re.escape(start)}))"
        if start == "key":
            # Match `key` only after a word such as `api`, because logs are full of other keys. The dots stand
            # for the Turkish i and the long s, which match i and s when case is ignored.
            uses = (re.sub("[is]", ".", use) for use in _KEY_USES)
            after_a_use = "|".join(f"(?<={use}key)|(?<={use}[_-]key)" for use in uses)
            # A variable such as STRIPE_KEY matches only where something is assigned to it.
            branch += rf"""(?:{after_a_use}|(?<=_key)(?=\\?["']?\]?[ ]?[:=]))"""
        elif start == "pin":
            branch += "(?![a-z])"
        elif start == "auth":
            branch += f"(?:(?<=_auth)|(?={_OPENS_A_PAIR}))"
        elif start == "pass":
            branch += "(?!ed|ing)"
        branches.setdefault(rare, []).append(branch)
    return [re.compile(f"{re.escape(rare)}(?:{'|'.join(each)})") for rare, each in branches.items()]


def _starts_in(text: str) -> list[tuple[int, str]]:
    # Convert to ASCII first, because lower-casing some letters changes the text's length.
    lowered = text.encode("ascii", "replace").decode().lower()
    if len(text) < _SHORT_TEXT_LENGTH and not compiled(_ANY_START).search(lowered):
        return []
    hits = ((found, found.lastindex or 0) for scan in _scans() for found in scan.finditer(lowered))
    return sorted((found.start(group), found[group]) for found, group in hits)


def find_secrets(text: str) -> Iterator[Span]:
    """Yields the secrets in the order of their keywords. A certain secret may lie inside a guessed one."""
    # A finder does not look again inside what it has just read.
    read_until: dict[Finder, int] = {}
    for position, start in _starts_in(text):
        finder = _STARTS[start]
        if position >= read_until.get(finder, 0) and (span := finder(text, position)):
            read_until[finder] = span.end
            if span.start < span.end:
                yield span

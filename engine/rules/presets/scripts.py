"""The scripts of sed, awk and jq that only print what they are given. Each language can do much more."""

import re

from engine.shell.programs import names

# Programs differ on whether a slash in brackets ends the expression, so brackets hold only plain characters.
_BETWEEN_SLASHES = r"(?:[^/\\\[\n]|\\[^\n\[]|\[\^?+[^\[\]/\\\n]++\])*+"
_SED_ADDRESS = rf"(?:\d++|\$|/{_BETWEEN_SLASHES}/)"
_SED_RANGE = rf"(?:{_SED_ADDRESS}(?:,(?:{_SED_ADDRESS}|\+\d++))?)?"
_SED_COMMAND = rf"(?:[dpq=]|s/{_BETWEEN_SLASHES}/{_BETWEEN_SLASHES}/[gipI\d]*+)"
# Any other substitution must be the whole script, because a delimiter in brackets moves its end.
_SED_SCRIPT = re.compile(
    rf"(?:{_SED_RANGE} ?{_SED_COMMAND}(?:; ?|\Z))++"
    rf"|{_SED_RANGE}s([/|#,:@])(?:(?:(?!\1)[^\\\n]|\\.)*+\1){{2}}[gipI\d]*+"
)
_AWK_LINES = rf"(?:NR ?[<>=]=? ?\d++|/{_BETWEEN_SLASHES}/)"
_AWK_SCRIPT = re.compile(
    rf"(?:(?:{_AWK_LINES}(?: ?(?:&&|,) ?{_AWK_LINES})?|END) ?)?"
    r"""(?:\{ ?print(?:,? ?(?:\$\d++|\$NF\b|NR\b|"[\w :,=-]*+"))*+ ?\})?"""
)
_JQ_STRING = re.compile(r'"[^"]*+"')
_JQ_FIELD = r" *+\w++(?:: *+\.[\w.]*+)? *+"
_JQ_OBJECT = re.compile(rf"\{{{_JQ_FIELD}(?:,{_JQ_FIELD})*+\}}")
_JQ_NAME = re.compile(r"(?<![.\w])[A-Za-z_]\w*+")
_JQ_FUNCTIONS = names(
    "add all and any contains else empty end endswith false first flatten from_entries group_by has if join "
    "keys keys_unsorted last length map max min not null or reverse select sort sort_by split startswith "
    "test then to_entries tonumber tostring true type unique unique_by values with_entries"
)


def is_sed_script(text: str) -> bool:
    return bool(_SED_SCRIPT.fullmatch(text))


def is_awk_script(text: str) -> bool:
    return bool(_AWK_SCRIPT.fullmatch(text))


def is_jq_filter(text: str) -> bool:
    """A filter can read the environment and other files, through functions and variables."""
    # With an escape or a comment, what is between two quotes may be code.
    if "\\" not in text and "#" not in text:
        text = _JQ_OBJECT.sub("{}", _JQ_STRING.sub('""', text))
    return "$" not in text and _JQ_FUNCTIONS.issuperset(_JQ_NAME.findall(text))

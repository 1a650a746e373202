"""Reads the text that `terraform plan` or `tofu plan` prints.

Values are indented further than any line that is read here, so a value cannot imitate one. Counts are given
only if the resources that are listed add up to the plan's own summary.
"""

import re
from collections import Counter
from dataclasses import dataclass, field

from hitl.shared.colours import without_colours

COUNTS = ("add", "change", "destroy", "replace", "import", "move", "forget", "outputs")

# As GitHub Actions, GitLab and Jenkins put them before each line of a log.
_TIMESTAMP = re.compile(
    r"^\ufeff?\[?(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d(?:[.,]\d{1,9})?(?:Z|[+-]\d\d:?\d\d)?\]?"
    r"(?: \d\d[OE][ +]| |$)",
    re.MULTILINE,
)
_LINE_TO_READ = re.compile(r"^(?: {0,4}\S.*|.*# forces replacement)$", re.MULTILINE)
_HEADER = re.compile(
    r' {1,2}# (?P<address>(?:[^\s"(]|"(?:[^"\\]|\\.)*+")++(?: \(deposed object \w+\))?) (?P<phrase>.*)'
)
_NOTE = re.compile(r" {1,2}# (?:\(|Warning: )")
_RESOURCE = re.compile(r'(?P<symbol>[ +~./<=-]{2,3}) (?:resource|data) "')
_OUTPUT = re.compile(r"  [+~-] \S+ += ")
_ATTRIBUTE = re.compile(r" +(?:[+~/-]+ )?(?P<name>[\w-]+) ")
_SUMMARY = re.compile(r"Plan: (?:\d{1,9} to (?:import|add|change|destroy|forget)(?:, |\.$))+")
_ERROR = re.compile(r"(?:│ )?Error: |Planning failed\.|\w+ planned the following actions, but then")
_START = re.compile(r"(?:Terraform|OpenTofu) used the selected providers to generate")
_ACTIONS = re.compile(r"(?:Terraform|OpenTofu) will perform the following actions:")
_NO_ACTIONS = ("No changes. ", "You can apply this plan to save these new output values")

# Each action, with the words of its header and the symbols that may stand before its resource.
_PHRASES = {
    "create": (r"will be created", ["+"]),
    "update": (r"will be updated in-place", ["~"]),
    "destroy": (r"will be destroyed", ["-"]),
    "replace": (
        r"(?:is tainted, so (?:it )?)?must be replaced"
        r"|will be replaced(?:, as requested| due to changes in replace_triggered_by)",
        ["-/+", "+/-"],
    ),
    "read": (r"will be read during apply", ["<="]),
    "import": (r"will be imported", [""]),
    "move": (r"has moved to .+", [""]),
    "forget": (r"will (?:no longer be managed by|be removed from) [\w ,]{1,40} will not be destroyed", ["."]),
    "drift": (r"has changed|has been deleted", ["~", "-"]),
}
_ANY_PHRASE = re.compile("|".join(f"(?P<{action}>{words})" for action, (words, _) in _PHRASES.items()))
_NOT_UNDERSTOOD = "it lists a change that is not understood"
_SEVERAL = "the text holds more than one plan"


@dataclass
class Resource:
    address: str
    action: str
    # The line that names it, as it is in the plan.
    header: str
    symbol: str | None = None
    # The attributes that are marked as forcing its replacement.
    forced_by: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Plan:
    resources: tuple[Resource, ...]
    # By the names in COUNTS. As in Terraform's summary, a replacement is also an add and a destroy.
    counts: dict[str, int] | None
    # Why there are no counts. It quotes nothing from the text.
    problem: str = ""


def read_plan(text: str) -> Plan:
    text = _TIMESTAMP.sub("", without_colours(text).replace("\r\n", "\n"))
    reader = _Reader()
    if "\x1b" in text or "\r" in text:
        reader.problems.append("it holds codes that move the cursor or hide text")
    for line in _LINE_TO_READ.findall(text):
        reader.read(line.rstrip())
    return reader.finish()


class _Reader:
    def __init__(self) -> None:
        self.problems: list[str] = []
        self._resources: list[Resource] = []
        self._seen: Counter[str] = Counter()
        self._stated: dict[str, int] | None = None

    def read(self, line: str) -> None:
        if _NOTE.match(line):
            self._seen["import"] += line.startswith("  # (imported from ")
            self._seen["move"] += line.startswith("  # (moved from ")
        elif header := _HEADER.fullmatch(line):
            self._read_header(header)
        elif resource := _RESOURCE.match(line):
            self._read_symbol(resource["symbol"].strip())
        elif line.endswith("# forces replacement"):
            if self._resources and (attribute := _ATTRIBUTE.match(line)):
                self._resources[-1].forced_by.append(attribute["name"])
        elif line.startswith(" "):
            self._seen["outputs"] += bool(self._seen["outputs heading"] and _OUTPUT.match(line))
        else:
            self._read_sentence(line)

    def _read_header(self, header: re.Match[str]) -> None:
        phrase = _ANY_PHRASE.fullmatch(header["phrase"])
        if not (phrase and phrase.lastgroup):
            self.problems.append(_NOT_UNDERSTOOD)
            return
        action = phrase.lastgroup
        if self._stated is not None:
            self.problems.append(_SEVERAL)
        elif action == "move" and not self._seen["actions heading"]:
            action = "drift"
        elif action != "drift" and not self._seen["actions heading"]:
            self.problems.append("its start is missing")
        self._resources.append(Resource(header["address"], action, header[0]))
        self._seen[action] += 1

    def _read_symbol(self, symbol: str) -> None:
        if self._resources and self._resources[-1].symbol is None:
            self._resources[-1].symbol = symbol
        else:
            self.problems.append(_NOT_UNDERSTOOD)

    def _read_sentence(self, line: str) -> None:
        if _ERROR.match(line):
            self.problems.insert(0, "it reports an error")
        elif line.startswith(("Plan: ", *_NO_ACTIONS)):
            if self._stated is not None:
                self.problems.append(_SEVERAL)
            self._stated = {}
            if _SUMMARY.fullmatch(line):
                self._stated = {verb: int(count) for count, verb in re.findall(r"(\d+) to (\w+)", line)}
            elif line.startswith("Plan: "):
                self.problems.append("its summary line is not understood")
        elif _START.match(line) or _ACTIONS.fullmatch(line):
            if self._stated is not None or self._seen["actions heading"]:
                self.problems.append(_SEVERAL)
            self._seen["actions heading"] += line.endswith("actions:")
        elif self._stated is not None and ": Refreshing state..." in line:
            self.problems.append(_SEVERAL)
        elif line == "Changes to Outputs:":
            self._seen["outputs heading"] += 1

    def finish(self) -> Plan:
        seen, resources = self._seen, tuple(self._resources)
        counts = {name: seen[name] for name in COUNTS} | {
            "add": seen["create"] + seen["replace"],
            "change": seen["update"],
            "destroy": seen["destroy"] + seen["replace"],
        }
        if self._stated is None:
            self.problems.append("it has no summary line, so it is cut short or is not a plan")
        # Only OpenTofu's summary counts what is forgotten.
        elif any(
            self._stated.get(name, 0) != counts[name]
            for name in {"add", "change", "destroy", "import", *self._stated}
        ):
            self.problems.append("the resources that it lists do not add up to its summary line")
        if any(each.action != "drift" and each.symbol not in _PHRASES[each.action][1] for each in resources):
            self.problems.append(_NOT_UNDERSTOOD)
        return Plan(resources, None, self.problems[0]) if self.problems else Plan(resources, counts)

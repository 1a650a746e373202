"""Turns callers' text into what a person should see, in Slack or on a terminal."""

import json
import re
from typing import Any

from hitl.shared.colours import without_colours
from hitl.shared.masking import Masker, mask

_HIDDEN = (
    r"\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f"
    r"\u2028-\u202e\u2060-\u206f\u2800\u3164\ud800-\udfff\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffb"
    r"\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff"
)
# Arabic to Sinhala, Thai, Lao, Myanmar, Khmer and Mongolian are spelled with joiners and zero-width spaces.
_JOINING = r"\u0620-\u0eff\u1000-\u109f\u1780-\u17b3\u17b6-\u17ff\u1820-\u18af"
_EMOJI = r"\xa9\xae\u203c\u2049\u2122-\u27ff\u2900-\u2bff\U0001f000-\U0001faff"
_HAN = r"\u3400-\u9fff\U00020000-\U0003ffff"
_ONE_HIDDEN = rf"""(?x)[{_HIDDEN}]
    (?<![{_JOINING}][\u200b-\u200d])
    (?<![\u1820-\u18af][\u180b-\u180f])
    (?<![{_EMOJI}][\ufe0e\ufe0f])
    (?<![{_HAN}][\ufe00-\ufe02\U000e0100-\U000e01ef])
    (?!(?<=[{_EMOJI}\ufe0f]\u200d)[{_EMOJI}])
    (?!(?<=[0-9\#*]\ufe0f)\u20e3)"""
# Whether these show depends on their neighbours.
_SOMETIMES_NEEDED = r"[\u180b-\u180f\u200b-\u200d\ufe00-\ufe0f\U000e0100-\U000e01ef]"
_MAX_PASSES = 8
_PLAIN_ASCII = b"\t\n" + bytes(range(32, 127))
_PLAIN_NAME = re.compile(r"[\w.-]+")
_ONE_LINE_WIDTH = 70
# Past this, indenting deep values would multiply their size.
_INDENT_LIMIT = 2000


def visible(text: str) -> str:
    """Spells out invisible and direction-changing characters, leaving those that a language needs."""
    text = text.replace("\r\n", "\n")
    unusual = text.encode(errors="surrogatepass").translate(None, _PLAIN_ASCII)
    if not unusual:
        return text
    # Fast path for mostly ASCII text, such as logs: examine only the few other characters.
    if len(unusual) < len(text) / 2:
        rest = unusual.decode(errors="surrogatepass")
        hidden = "".join(set(re.findall(f"[{_HIDDEN}]", rest)))
        if len(hidden) <= _MAX_PASSES and not re.search(_SOMETIMES_NEEDED, hidden):
            for character in hidden:
                text = text.replace(character, _as_code_point(character))
            return text
    return re.sub(_ONE_HIDDEN, lambda found: _as_code_point(found[0]), text)


def _as_code_point(character: str) -> str:
    return f"⟨U+{ord(character):04X}⟩"


def safe(text: str) -> str:
    return visible(mask(without_colours(text)))


def safe_label(text: str, masker: Masker | None = None) -> str:
    """On one line. If it has nothing but colour codes they are spelled out, since a label cannot be blank."""
    uncoloured = without_colours(text)
    return one_line(visible((masker or Masker()).text(uncoloured if uncoloured.strip() else text)))


def masked_details(details: str, details_format: str | None, masker: Masker) -> str:
    text = without_colours(details)
    return masker.markdown(text) if details_format == "markdown" else masker.text(text)


def shown_details(details: str, details_format: str | None, masker: Masker) -> str:
    return visible(masked_details(details, details_format, masker).strip("\r\n"))


def one_line(text: str) -> str:
    return text.replace("\n", " ↵ ")


def args_text(masked_args: dict[str, Any]) -> str:
    """One `name: value` a line. Every later line of a value is marked, so it cannot pose as another arg."""
    lines = []
    for name, value in masked_args.items():
        label = name if _PLAIN_NAME.fullmatch(name) else json.dumps(name, ensure_ascii=False)
        text = json.dumps(value, ensure_ascii=False)
        if isinstance(value, str) and "\\" in text:
            # Commands and code read wrongly through JSON's escapes.
            body = value.replace("\r", "⟨U+000D⟩")
            lines.append(f"{label}:\n" + "\n".join(f"  │ {line}" for line in body.split("\n")))
        elif isinstance(value, dict | list) and _ONE_LINE_WIDTH < len(text) < _INDENT_LIMIT:
            lines.append(f"{label}: " + json.dumps(value, ensure_ascii=False, indent=2).replace("\n", "\n  "))
        else:
            lines.append(f"{label}: {text}")
    return visible("\n".join(lines))

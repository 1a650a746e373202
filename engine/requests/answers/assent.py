"""Tells a bare "ok" from a reply with something to say.

Assent is recognised from known words, emoji and names. Anything else counts as words for the task.
"""

import re
from collections.abc import Container

_ASSENT = """ok okay k kk y yes yep yeah yup sure fine good great perfect nice cool lgtm sgtm ack approve
    approved approving accept accepted agree agreed confirm confirmed proceed shipit thanks thx ty cheers
    please +1"""
_PHRASES = "go ahead|go for it|go|do it|ship it|thank you|no objections?|works for me|makes sense"
# These add nothing beside a word of assent.
_FILLER = "i it this that is all by me to for with from my side looks sounds seems very much so team and then"
_EMOJI_NAMES = """+1 thumbsup thumbsup_all ok ok_hand ok_woman white_check_mark heavy_check_mark
    ballot_box_with_check tada rocket ship shipit pray clap raised_hands eyes 100 heart sparkles muscle
    smile smiley slightly_smiling_face saluting_face large_green_circle lgtm approved"""
_EMOJI = "👍👌🆗🙆✅✔☑🎉🚀🚢🙏👏🙌👀💯❤✨💪😄😃🙂🫡🟢"

_THANKED = re.compile(r"\b(?P<thanks>thanks|thank you|thx|cheers),? (?P<whom>@?\w+(?:[.-]\w+)*)")
# Skin tones, joiners, variation selectors and the signs for gender only vary an emoji.
_VARIATIONS = re.compile(r":skin-tone-\d:|[\U0001f3fb-\U0001f3ff\u200d\ufe0f\u2640\u2642]")
_PIECE = re.compile(rf"\b(?:{_PHRASES})\b|:[\w+-]+:|\+1|[^\W_]+|[^\s.,!*_-]")
_YES = {*_ASSENT.split(), *_EMOJI, *(f":{name}:" for name in _EMOJI_NAMES.split())}
_MAX_LENGTH = 200


def is_bare_assent(text: str, first_names: Container[str] = ()) -> bool:
    """Thanks may be followed by a mention, or by one of `first_names`, which are in lower case."""

    def without_the_name(found: re.Match[str]) -> str:
        is_a_name = found["whom"].startswith("@") or found["whom"] in first_names
        return found["thanks"] if is_a_name else found[0]

    if len(text) > _MAX_LENGTH:
        return False
    pieces = _PIECE.findall(_THANKED.sub(without_the_name, _VARIATIONS.sub("", text.lower())))
    meant = [piece for piece in pieces if piece not in _FILLER.split()]
    return bool(meant) and all(piece in _YES or re.fullmatch(_PHRASES, piece) for piece in meant)

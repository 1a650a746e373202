"""What to do about a card that Slack refused."""

from blocks.viewmodel.text import Code, Text

_INVITE = ("Type ", Code("/invite @hitl"), " in that channel.")
_UNARCHIVE = ("Unarchive that channel, or name another in the policy.",)
_ADVICE: dict[str, Text] = {
    "not_in_channel": _INVITE,
    "channel_not_found": (*_INVITE, " If it is gone, name another in the policy."),
    "is_archived": _UNARCHIVE,
    "is_inactive": _UNARCHIVE,
    "message_not_found": ("Somebody deleted the card.",),
    "user_disabled": ("That account is deactivated, so take it out of the policy.",),
}


def advice_for(slack_error: str) -> Text:
    return _ADVICE.get(slack_error, ("Run ", Code("hitl doctor"), " to look for the cause."))

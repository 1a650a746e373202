"""Links to cards in Slack."""

from collections.abc import Sequence

from blocks.viewmodel.text import Hyperlink, Text
from engine.config.policy import USER_ID
from engine.requests.model import Card


def card_for(reader: str, cards: Sequence[Card]) -> Card | None:
    """The first card that the reader can open, which rules out those in other people's DMs."""
    return next((card for card in cards if card.to == reader or not USER_ID.fullmatch(card.to)), None)


def card_url(card: Card, workspace_url: str) -> str:
    in_thread = f"?thread_ts={card.thread_ts}&cid={card.channel}" if card.thread_ts != card.ts else ""
    return f"{workspace_url}archives/{card.channel}/p{card.ts.replace('.', '')}{in_thread}"


def card_link(card: Card, workspace_url: str) -> Text:
    return (Hyperlink("Open the card", card_url(card, workspace_url)),)

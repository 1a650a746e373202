"""Links to cards in Slack."""

from blocks.viewmodel.text import Hyperlink, Text
from engine.requests.model import Card


def card_url(card: Card, workspace_url: str) -> str:
    in_thread = f"?thread_ts={card.thread_ts}&cid={card.channel}" if card.thread_ts != card.ts else ""
    return f"{workspace_url}archives/{card.channel}/p{card.ts.replace('.', '')}{in_thread}"


def card_link(card: Card, workspace_url: str) -> Text:
    return (Hyperlink("Open the card", card_url(card, workspace_url)),)

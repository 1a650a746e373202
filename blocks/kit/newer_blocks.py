"""Doing without Block Kit's newer features, should Slack refuse them."""

from typing import Any


def without_newer_features(node: Any) -> Any:
    """The same words and buttons, with nothing folded or coloured. It takes any JSON that holds blocks."""
    if isinstance(node, list):
        unfolded = (
            each for item in node for each in (item["child_blocks"] if _is_container(item) else [item])
        )
        return [without_newer_features(each) for each in unfolded]
    if not isinstance(node, dict):
        return node
    left_out = "language" if node.get("type") == "rich_text_preformatted" else None
    return {key: without_newer_features(value) for key, value in node.items() if key != left_out}


def _is_container(node: object) -> bool:
    return isinstance(node, dict) and node.get("type") == "container"

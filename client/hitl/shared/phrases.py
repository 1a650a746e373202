"""Pieces of messages that must read the same everywhere."""

from collections.abc import Collection


def format_amount(amount: float) -> str:
    """Two decimal places, or as many as a small amount needs, such as `1,250.00` or `0.004`."""
    if round(amount, 2) == round(amount, 9):
        return f"{amount:,.2f}"
    return f"{amount:,.9f}".rstrip("0")


def unknown(what: str, name: object, known: Collection[str]) -> str:
    """The message for a name that is not one of `known`."""
    import difflib

    nearest = difflib.get_close_matches(str(name)[:80], known, n=1)
    advice = f"did you mean {nearest[0]!r}?" if nearest else f"known: {', '.join(known)}"
    return f"unknown {what} {name!r:.80}; {advice}"


def secrets_masked(count: int) -> str:
    return f"{count:,} secret{'s' * (count != 1)} masked"

"""The daily message with the audit log's head."""

from blocks.kit.elements import Message, code, context, finish, rich, section
from blocks.kit.mrkdwn import when


def anchor(
    head: str, records: int, sealed_at: float, previous_at: float | None, keep_days: int, marker: str
) -> Message:
    covers = f"{records:,} record{'s' * (records != 1)}"
    # Without it, the first drop after this head would be reported as tampering.
    retention = f" --keep-payloads {keep_days}d" if keep_days else ""
    blocks = [
        section(f"⚓ *Audit anchor:* this head covers {covers}, up to {when(sealed_at)}.\n`{head}`"),
        rich(code(f"hitl audit verify --head {head}{retention}")),
        context(
            "That checks the database; add a file's name to check an export.",
            "This is the first anchor." if previous_at is None else f"The one before: {when(previous_at)}.",
        ),
    ]
    return Message(f"Audit anchor: {covers}, head {head}", finish(blocks, marker))

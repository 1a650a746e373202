"""The daily message that publishes the audit log's latest hash."""

from blocks.kit.elements import Message, code, context, rich, section, to_json_blocks
from blocks.kit.mrkdwn import when
from blocks.viewmodel.text import plural


def anchor(
    head: str, records: int, sealed_at: float, previous_at: float | None, keep_days: int, marker: str
) -> Message:
    covers = f"{records:,} {plural(records, 'record')}"
    # Without this flag, `verify` would report payloads that retention erases later as tampering.
    retention = f" --keep-payloads {keep_days}d" if keep_days else ""
    blocks = [
        section(f"⚓ *Audit anchor:* this head covers {covers}, up to {when(sealed_at)}.\n`{head}`"),
        rich(code(f"hitl audit verify --head {head}{retention}")),
        context(
            "That checks the database; add a file's name to check an export.",
            "This is the first anchor." if previous_at is None else f"The one before: {when(previous_at)}.",
        ),
    ]
    return Message(f"Audit anchor: {covers}, head {head}", to_json_blocks(blocks, marker))

"""The message under which one run's cards are gathered."""

from blocks.kit.elements import Message, context, line, rich, section, to_json_blocks
from blocks.kit.escaping import escape
from blocks.kit.mrkdwn import mrkdwn
from blocks.kit.size_limits import clip
from blocks.viewmodel.text import Code, Time
from engine.requests.runs import Run
from hitl.shared.masking import mask
from hitl.shared.safe_text import one_line, safe


def run_marker(id: str) -> str:
    return f"{id}:run:"


def run_summary(run: Run, now: float) -> Message:
    """It mentions nobody, as each card in its thread does."""
    waiting = f"✋ *{run.waiting:,} waiting* in this thread" if run.waiting else "Nothing is waiting."
    counts = [
        _count("✅", "allowed", run.allowed, run.approved),
        _count("⛔", "denied", run.denied, run.rejected),
        *([f"☑️ {run.other:,} ended in another way"] if run.other else []),
    ]
    blocks = [
        rich(line("Run ", clip(one_line(safe(mask(run.workflow_id))), 200))),
        section("\n".join([waiting, *counts]), expand=True),
        context(mrkdwn(("asked by ", Code(run.caller), " · counted ", Time(now)))),
    ]
    text = f"Run of {escape(run.caller)}: {run.waiting:,} waiting"
    return Message(text, to_json_blocks(blocks, f"{run_marker(run.id)}{now:.0f}:"))


def _count(icon: str, word: str, automatic: int, by_people: int) -> str:
    total = f"{icon} {automatic + by_people:,} {word}"
    return f"{total} ({by_people:,} by people)" if by_people else total

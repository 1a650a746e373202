"""The details themselves, masked and in their format."""

from blocks.viewmodel.content.parts import Part, Run
from blocks.viewmodel.details.summary import summary_of
from engine.content.model import Content
from hitl.shared.masking import Masker, Secrecy
from hitl.shared.safe_text import shown_details, visible

DETAILS = "Details"


def details_part(content: Content, masker: Masker) -> Part:
    """Markdown is left as it was written."""
    text = shown_details(content.details, content.details_format, masker)
    if content.details_format not in ("diff", "terraform"):
        return Part(DETAILS, text, True)
    first_line = visible(summary_of(content).first_line)
    focus = text.find(f"\n{first_line}\n") + 1 if first_line else 0
    return Part(DETAILS, text, True, content.details_format, focus=focus)


def with_markdown(part: Part, reveal: Secrecy | None) -> Part:
    # Most servers never see Markdown, and importing its parser would slow their start.
    from blocks.viewmodel.details.markdown import formatted

    runs = formatted(part.text)
    return part.with_runs(runs) if runs and not _shows_more(runs, reveal) else part


def _shows_more(runs: tuple[Run, ...], reveal: Secrecy | None) -> bool:
    """Whether dropping the markup has put together a secret that was not masked."""
    text = "".join(run.text for run in runs)
    return Masker(reveal).text(text) != text

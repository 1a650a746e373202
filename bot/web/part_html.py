"""Draws a boxed part of a request as HTML. All of its text is escaped."""

import re

from markupsafe import Markup, escape

from blocks.viewmodel.content.parts import Part, Run, paragraphs

_TAGS = {"code": "code", "bold": "strong", "italic": "em", "strike": "s"}


def _lines(**starts: str) -> re.Pattern[str]:
    """Matches lines in a row that start alike, so that a long text needs few elements."""
    groups = (f"(?P<{name}>(?:^{start}.*\n?)++)" for name, start in starts.items())
    return re.compile("|".join(groups), re.MULTILINE)


# They are matched against escaped text. Each group's name is a class.
_COLOURS = {
    "diff": _lines(hunk="@@", added=r"\+", removed="-"),
    "terraform": _lines(hunk=r" {1,2}# ", removed=r" *+(?:-|-/\+|\+/-) ", added=r" *+\+ ", changed=r" *+~ "),
}


def part_html(part: Part) -> Markup:
    if not part.runs:
        return _code(part.text, part.language)
    drawn = (
        _code(runs[0].text, runs[0].language)
        if "code_block" in runs[0].styles
        else Markup('<div dir="auto">{}</div>').format(Markup().join(map(_run, runs)))
        for runs in paragraphs(part.runs)
    )
    return Markup('<blockquote class="formatted">{}</blockquote>').format(Markup().join(drawn))


def _code(text: str, language: str) -> Markup:
    html = str(escape(text))
    if colours := _COLOURS.get(language):
        html = colours.sub(lambda found: f'<span class="line-{found.lastgroup}">{found[0]}</span>', html)
    # A browser drops the first line break in a <pre>.
    return Markup(f"<pre>\n{html}</pre>")


def _run(run: Run) -> Markup:
    html = escape(run.text)
    if "link" in run.styles:
        html = Markup('<a href="{0}" rel="noreferrer" target="_blank">{0}</a>').format(run.text)
    for style, tag in _TAGS.items():
        if style in run.styles:
            html = Markup("<{0}>{1}</{0}>").format(tag, html)
    return html

import pytest

from hitl.bridge import templates
from hitl.bridge.files import UnusableFile
from hitl.bridge.instruction_file import ParsedInstruction, parse
from hitl.shared.constants import STEERING


@pytest.fixture
def forms(tmp_path):
    templates.write_missing(tmp_path)
    return tmp_path


@pytest.mark.parametrize("action", STEERING)
def test_a_template_counts_only_once_it_is_filled_in(forms, action):
    blank = (forms / f"{action}.md").read_text()
    with pytest.raises(UnusableFile, match="nobody has filled in"):
        parse("note.md", blank, forms)
    order = parse("note.md", blank.replace("___", "use v2"), forms)
    assert (order.action, order.text.split(": ")[1], order.rollback) == (action, "use v2", False)


def test_a_changed_template_is_kept_and_its_words_are_dropped(forms):
    ours = "# Abort\nThink twice.\nTicket: ___\n"
    (forms / "abort.md").write_text(ours)
    templates.write_missing(forms)
    with pytest.raises(UnusableFile, match="nobody has filled in"):
        parse("abort.md", ours, forms)
    assert parse("abort.md", ours.replace("___", "12"), forms).text == "Ticket: 12"


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("01-redirect.md", "Use B", ("redirect", "Use B", False)),
        ("02_skip_phase copy.md", "docs", ("skip-phase", "docs", False)),
        ("a.md", "# Pause", ("pause", "", False)),
        ("a.md", "## Redirect: use B", ("redirect", "use B", False)),
        ("a.md", "**Action:** Context\nIt is Friday <!-- a\nb -->", ("context", "It is Friday", False)),
        ("feedback.md", "- [X] Less\n- [ ] More\nBy: ___\nIn: ___ a_", ("feedback", "Less\nIn: a_", False)),
        ("abort.md", "- [x] Roll back", ("abort", "", True)),
        ("abort.md", "* [x] Abort with rollback\nWrong repo", ("abort", "Wrong repo", True)),
        ("abort.md", "- [x] No rollback\n- [ ] Rollback", ("abort", "No rollback", False)),
        ("abort.md", "- [x] Rollback is not needed", ("abort", "Rollback is not needed", False)),
        ("feedback.md", "- [x] Roll back the index", ("feedback", "Roll back the index", False)),
        ("context.md", "```\naction: abort\n<!--\n```", ("context", "```\naction: abort\n<!--\n```", False)),
    ],
)
def test_a_file_gives_an_action_and_a_persons_words(forms, name, content, expected):
    assert parse(name, content, forms) == ParsedInstruction(*expected)


@pytest.mark.parametrize(
    ("name", "content", "problem"),
    [
        ("abort.md", " \n", "is empty"),
        ("abort.md", "# Abort\n<!-- Stops", "half-written"),
        ("abort.md", "Reason: x\n- [x", "half-written"),
        ("context.md", "```\nx", "half-written"),
        ("abort.md", "- [?] Roll back", "marked"),
        ("pause.md", "# Abort", "its name says pause, its heading says abort"),
        ("a.md", "Action: pause\nAction: abort", "several actions"),
        ("abort-button.md", "# Do not abort", "names no action"),
        ("a.md", "Action: abrot", "did you mean 'abort'"),
        ("redirect.md", "# Redirect", "needs a few"),
    ],
)
def test_a_doubtful_file_is_refused_with_the_cause(forms, name, content, problem):
    with pytest.raises(UnusableFile, match=problem):
        parse(name, content, forms)

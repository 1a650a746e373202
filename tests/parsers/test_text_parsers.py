"""Properties of the parsers that take a line or a text."""

import random
import re
from fnmatch import fnmatchcase
from posixpath import normpath

import pytest

from blocks.viewmodel.list_query import Query
from bot.slack.listeners.message_parsing import as_typed
from engine.risk.destructive_commands import is_destructive
from engine.risk.path_scope import is_temporary, outside
from hitl.shared import safe_text, secret_patterns
from hitl.shared.constants import MAX_DURATION
from hitl.shared.durations import format_duration, parse_duration
from hitl.shared.masking import MASK, Masker, Secrecy, mask
from hitl.shared.safe_text import visible
from tests.support.random_texts import texts

FAKE = "a1B2c3D4e5F6g7H8i9J0k1L2"
SHELL = "$();|&<>`'\"{}\\"
LEADS = ["Bearer ", "token=", "password: ", 'api_key="', "APİ-KEY=", "sk-", "xoxb-", "ghp_", "://u:", "-u a:"]
NEAR_SECRETS = [*LEADS, *[FAKE] * 6, *SHELL, *" \n@-+"]


def test_a_duration_is_the_sum_of_its_parts_and_reads_back_as_it_is_written():
    pick = random.Random(0)
    for _ in range(1000):
        days, hours, minutes, seconds = (pick.choice([0, pick.randint(1, 99)]) for _ in range(4))
        parts = [f"{n}{unit}" for n, unit in zip((days, hours, minutes, seconds), "dhms", strict=True) if n]
        if total := ((days * 24 + hours) * 60 + minutes) * 60 + seconds:
            assert parse_duration(pick.choice(["", " "]).join(parts)) == total
            shown = parse_duration(format_duration(total))
            assert total * 0.95 <= shown <= total
            assert format_duration(shown) == format_duration(total)


def test_any_text_is_a_duration_in_range_or_is_refused_in_a_short_line():
    for text in texts([*"0159dhms .-,e_\n٣²", "9" * 400, "inf", "nan"], 5000, most=5):
        try:
            assert 0 < parse_duration(text) <= MAX_DURATION
            assert set(text.strip()) <= set("0159dhms .")
        except ValueError as error:
            assert "duration" in str(error) and len(str(error)) < 200 and "\n" not in str(error)


def test_a_slash_command_is_refused_briefly_or_reads_back_as_a_button_carries_it():
    words = ["policy:", "kind:", "from=", "status: ", "mine ", "approved ", "approval ", "a", "2 ", "0 ", " "]
    accepted = 0
    for verb in ("", "pending ", "History ", "show ", "tasks "):
        for text in texts([*words, "`", "٣", "İ", "x" * 300], 400, most=4):
            try:
                query = Query.parse(verb + text)
            except ValueError as error:
                assert len(str(error)) < 400
            else:
                accepted += 1
                # An id is never carried in these words.
                assert query.id or Query.parse(str(query)) == query
    assert accepted > 300


def test_a_reply_comes_back_as_it_was_typed():
    link = "https://example.com/?a=1&b=2"
    pieces = [*"<>&|;@#! a\n日", "&lt;", "&amp;", "amp;", "<@U0ANA>", "<!here>", link]
    for typed in texts(pieces, 2000):
        sent = typed.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
        assert as_typed(re.sub(r"https:[^b]*b=2", r"<\g<0>>", sent)) == typed


def test_what_an_approver_is_never_shown_holds_no_shell_character():
    masked = 0
    for text in texts(NEAR_SECRETS, 4000):
        masker = Masker(Secrecy.GUESSED)
        kept = masker.text(text).split(MASK)
        assert re.fullmatch(r"[\w-]+".join(map(re.escape, kept)), text), text
        assert masker.count == len(kept) - 1
        masked += masker.count
    assert masked > 100


def test_a_text_needs_revealing_exactly_when_revealing_shows_more():
    for text in texts(NEAR_SECRETS, 4000):
        masker = Masker()
        masked = masker.text(text)
        assert bool(masker.counts[Secrecy.GUESSED]) == (Masker(Secrecy.GUESSED).text(text) != masked), text


def test_a_private_keys_mask_covers_only_its_lines():
    lines = ["\n", "\n", "\n+", "\n- ", "\n\t", FAKE, FAKE, FAKE, "=", " ", *SHELL]
    for body in texts(lines, 2000):
        shown = mask(f"-----BEGIN PRIVATE KEY-----{body}")
        assert [c for c in shown if c in SHELL] == [c for c in body if c in SHELL]


def test_the_quick_scan_masks_what_trying_every_start_would(monkeypatch):
    def every_start(text):
        lowered = text.encode("ascii", "replace").decode().lower()
        return [
            (at, each)
            for at in range(len(text))
            for each in secret_patterns._STARTS
            if lowered.startswith(each, at)
        ]

    shapes = ["AKIA" + "A1" * 8, "AIza" + "b" * 35, f"eyJ{FAKE}.{FAKE}.{FAKE}", "--user a:", "Secret: "]
    samples = texts([*LEADS, *shapes, *secret_patterns._STARTS, *[FAKE, " "] * 20], 500, most=6)
    quickly = [mask(text) for text in samples]
    monkeypatch.setattr(secret_patterns, "_starts_in", every_start)
    assert quickly == [mask(text) for text in samples]
    assert sum(MASK in text for text in quickly) > 50


def test_what_is_spelled_out_does_not_depend_on_how_much_plain_text_follows():
    pieces = "a1\n\r\x1b\x00\xad\u200b\u200d\u202e\ufe0f\u20e3\u180b\u1820\u0645日👩é\ud800\U000e0100"
    for text in texts(pieces, 3000):
        plainly = re.sub(safe_text._ONE_HIDDEN, lambda c: f"⟨U+{ord(c[0]):04X}⟩", text.replace("\r\n", "\n"))
        assert (visible(text), visible(text + " " * 100)) == (plainly, plainly + " " * 100)


def is_under(path, entry):
    """The plainest reading of the rule, for relative paths."""
    if not entry:
        return path[:1] != [".."]
    first, inner = entry[0], path and path[0] != ".."
    if first == "**":
        return is_under(path, entry[1:]) or bool(inner and is_under(path[1:], entry))
    matches = path and (path[0] == first or (inner and fnmatchcase(path[0], first)))
    return bool(matches) and is_under(path[1:], entry[1:])


def test_a_scope_holds_what_a_plain_matcher_says():
    def parts(path):
        return [each for each in normpath(path).split("/") if each != "."]

    names = ["a/", "b/", "ab/", "../", "./"]
    paths = texts(names, 40, most=5)
    entries = texts([*names, "*/", "**/", "**/", "a*/", "?/"], 400, most=4)
    for scope in zip(entries[::2], entries[1::2], strict=True):
        strays = [path for path in paths if not any(is_under(parts(path), parts(each)) for each in scope)]
        assert outside(paths, list(scope)) == strays, scope


def test_globs_too_dear_to_compare_leave_paths_outside_but_plain_entries_still_hold():
    paths = [f"{'a' * 900}{number}.py" for number in range(1000)]
    strays = outside([*paths, "src/a"], ["*.py", "src", *(f"*{'b' * 900}{n}" for n in range(20))])
    assert (paths[0] in strays, paths[-1] in strays, "src/a" in strays) == (False, True, False)


def test_no_temporary_path_leads_out_of_its_folder():
    for rest in texts(["a", "/", "..", ".", "\\", " ", "$x", "etc"], 2000):
        if is_temporary(path := f"/tmp/{rest}"):
            assert normpath(path.replace("\\", "/")).startswith("/tmp/") and len(path.split()) == 1


@pytest.mark.parametrize(
    "harm", ["rm -rf /srv", "git push --force", "psql -c 'drop table a'", "dd of=/dev/a"]
)
def test_nothing_that_runs_before_or_after_hides_a_destructive_command(harm):
    others = [
        "ls",
        "git ",
        "dd ",
        "rm /tmp/a",
        "'a b'",
        '"it\'s"',
        "/*",
        "*/",
        "-- ",
        ">",
        "2>&1",
        " ",
        ";",
        "\n",
    ]
    around = texts(others, 600)
    for before, after, joint in zip(around[::2], around[1::2], ["; ", " && ", "\n"] * 100, strict=True):
        assert is_destructive(joint.join([before, harm, after])), (before, after)

import random
import shutil
import subprocess

import pytest

from engine.shell.limits import Budget
from engine.shell.parser import parse
from engine.shell.syntax import Feature
from engine.shell.wrappers import Sql, unwrap


def texts(commands):
    return [[word.text for word in command.words] for command in commands]


def contents(text):
    budget = Budget(text)
    return unwrap(parse(text, budget), budget)


def test_a_command_has_its_words_assignments_and_redirections():
    [command] = parse("A='1 2' ls 2>&1 -l >out \"a\"'b'\\ c $HOME/x *.py '*.py' ~/x <<< text").commands
    assert [word.text for word in command.assignments] == ["A=1 2"]
    assert [(word.text, word.computed, word.glob, word.tilde) for word in command.arguments] == [
        ("-l", False, False, False),
        ("ab c", False, False, False),
        ("${_}/x", True, False, False),
        ("*.py", False, True, False),
        ("*.py", False, False, False),
        ("~/x", False, False, True),
    ]
    assert [(r.descriptor, r.operator, r.target.text, r.writes) for r in command.redirections] == [
        ("2", ">&", "1", False),
        ("", ">", "out", True),
        ("", "<<<", "text", False),
    ]


def test_commands_in_a_loop_get_its_redirections_and_its_list_is_no_command():
    first, second, third = parse("ls && for f in a b; do cat $f | wc; done > out").commands
    assert [command.program for command in (first, second, third)] == ["ls", "cat", "wc"]
    assert [len(command.redirections) for command in (first, second, third)] == [0, 1, 1]
    assert (second.piped, third.piped, third.upstream) == (False, True, second)


@pytest.mark.parametrize(
    ("text", "features"),
    [
        ("a 'b $c' \"d\" | e && f || g; h # i\nj \\\n k", set()),
        ("a & b", {Feature.BACKGROUND}),
        ("A=1 a", {Feature.ASSIGNMENT}),
        ("a > b", {Feature.REDIRECTION}),
        ("(a)", {Feature.SUBSHELL}),
        ("a b?", {Feature.GLOB}),
        ("a b=~", {Feature.TILDE}),
        *((text, {Feature.COMPOUND}) for text in ("! a", "{ a; }", "[[ a ]]", "((1))")),
        *((f"a {word}", {Feature.EXPANSION}) for word in ("$b", '"`b`"', "<(b)", "{b,c}", "$'b'", '$"b"')),
    ],
)
def test_anything_more_than_words_and_separators_is_named(text, features):
    script = parse(text)
    assert (script.understood, script.features, script.plain) == (True, features, not features)


@pytest.mark.parametrize(
    "text", ["a 'b", "a |", "a (b)", "fi", "a; }", "{ a; } b", "a\rb", "a\0", "a $[1]", "a ${ b; }", "a <<E"]
)
def test_errors_and_unsupported_syntax_are_not_understood(text):
    script = parse(text)
    assert (script.understood, script.plain) == (False, False)


def test_wrappers_are_kept_apart_from_what_they_run():
    found = contents("sudo -u app ssh db 'ls -l; psql -c \"select 1\"' && python -c 'print(1)'")
    assert [command.program for command in found.wrappers] == ["psql", "ssh", "sudo", "python"]
    assert texts(found.commands) == [["ls", "-l"]]
    assert (found.sql, found.code, found.understood) == ((Sql("select 1", "postgres"),), ("print(1)",), True)


def test_a_command_behind_an_unknown_program_is_marked_as_a_guess():
    found = contents("retry --note 'two words' git push")
    assert [(each.program, each.guessed) for each in found.commands] == [("git", True), ("retry", False)]
    assert found.texts == ("two words",)


# `p` only prints its arguments, and with no PATH bash can run no program.
RECORDER = r"""
record() { printf '%s\0' "$number" "$#" "${@//$NEWLINE/⏎}" >> "$LOG"; }
p() { record p "$@"; }
command_not_found_handle() { record "$@"; }
NEWLINE=$'\n' LOG=$PWD/log PATH=/nonexistent number=0
while IFS= read -r -d '' script; do
  (eval "$script"; wait) < /dev/null &> /dev/null
  number=$((number + 1))
done
"""
PIECES = [" ", " ", "x", "y", "é", "\t", "\np ", "; p ", "&& p ", "| p ", "'", '"', "\\", "\\\n", "\\\\"]
PIECES += ["#", " #", "$", "`", ")", "}", "\nE\n", "\n E\n", " 2>&1 ", "<<<", "\\x41", "=", "$v", "`p y`"]
PAIRS = [("'", "'"), ('"', '"'), ("$'", "'"), ("$(p ", ")"), ("`p ", "`"), ("${v:-", "}"), ("; (p ", ")")]
PAIRS += [(" <<E\n", "\nE\n"), (" <<'E'\n", "\nE\n"), ("; case x in x) p ", ";; esac"), ("; v=(", ")")]


def generated(chance, depth=0):
    text = ""
    for _ in range(chance.randint(1, 4)):
        if depth < 2 and chance.random() < 0.3:
            text += generated(chance, depth + 1).join(chance.choice(PAIRS))
        else:
            text += chance.choice(PIECES)
    return text


def predicts(command, received):
    for position, word in enumerate(command.words):
        if not word.literal:
            return received[:position] == texts([command])[0][:position]
    return received == texts([command])[0]


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_whatever_bash_runs_was_found_with_the_same_words(tmp_path):
    chance = random.Random(1)
    scripts = [text for _ in range(1200) if parse(text := f"p {generated(chance)}").understood]
    given = "".join(f"{text}\0" for text in scripts).encode()
    subprocess.run([shutil.which("bash"), "-c", RECORDER], input=given, cwd=tmp_path, env={}, check=True)
    fields = iter((tmp_path / "log").read_text("utf-8").replace("⏎", "\n").split("\0")[:-1])
    runs = [(scripts[int(number)], [next(fields) for _ in range(int(next(fields)))]) for number in fields]
    assert len(runs) > 600
    for text, received in runs:
        assert any(predicts(command, received) for command in parse(text).commands), (text, received)

"""The commands in `commands/` are text to be judged, and are never run. In them, ⏎ is a line break."""

import logging
import random
import shlex
import subprocess
import sys
import time
import timeit
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from engine.risk.destructive_commands import destructive_among, is_destructive
from tests.support.paths import ROOT


def sections(name):
    found = {}
    for section in (Path(__file__).parent / "commands" / f"{name}.txt").read_text("utf-8").split("## ")[1:]:
        title, *lines = section.strip().split("\n")
        found[title] = [line.replace("⏎", "\n") for line in lines]
    return found


DESTRUCTIVE, HARMLESS = sections("destructive"), sections("harmless")
EVERY_COMMAND = [line for each in (DESTRUCTIVE, HARMLESS) for lines in each.values() for line in lines]


@pytest.mark.parametrize("section", DESTRUCTIVE)
def test_destructive_commands_fire(section):
    assert [command for command in DESTRUCTIVE[section] if not is_destructive(command)] == []


@pytest.mark.parametrize("section", HARMLESS)
def test_ordinary_work_does_not_fire(section):
    assert [command for command in HARMLESS[section] if is_destructive(command)] == []


@pytest.mark.parametrize("outer", ["sh -c {}", "timeout 60 sudo ssh prod bash <<< {}", "echo $(eval {})"])
def test_a_wrapper_does_not_change_the_answer(outer):
    for expected, listed in ((True, DESTRUCTIVE), (False, HARMLESS)):
        commands = [command for title in listed if title != "SQL" for command in listed[title]]
        wrapped = [outer.format(shlex.quote(command)) for command in commands]
        assert [command for command in wrapped if is_destructive(command) != expected] == []


def test_jumbled_commands_get_an_answer_and_threads_get_the_same_one():
    chance = random.Random(1)
    pieces = [*" ".join(EVERY_COMMAND).split(" "), *["''", "--", "\ud800", "\0"] * 20]
    jumbled = []
    for command in EVERY_COMMAND:
        words = command.split(" ")
        words[chance.randrange(len(words))] = chance.choice(pieces)
        jumbled.append(" ".join(words))
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(is_destructive, jumbled)) == list(map(is_destructive, jumbled))


@pytest.mark.parametrize(
    ("make", "within", "past"),
    [
        (lambda count: "echo " + "a" * count, 999_000, 1_000_000),
        (lambda count: "ls" + " file" * count, 5_000, 20_000),
        (lambda count: "cat <<E\n" + "line\n" * count + "E", 15_000, 20_000),
        (lambda count: "ls -l && " * count + "ls", 2_000, 2_001),
        (lambda count: "ls" + " | cat" * count, 49, 50),
        (lambda count: "echo $(" * count + "ls" + ")" * count, 19, 20),
        (lambda count: "select '" + "a" * count + "'", 99_000, 100_000),
    ],
    ids=["characters", "words", "heredoc", "separators", "pipeline", "nesting", "SQL"],
)
def test_a_harmless_command_fires_only_past_a_limit(make, within, past):
    assert (is_destructive(make(within)), is_destructive(make(past))) == (False, True)


@pytest.mark.parametrize(
    "command",
    [
        "a|" * 8_000,
        ")" * 16_000,
        "${a:-" * 3_000,
        "sudo " * 3_000,
        "run " + "ssh " * 3_000,
        "select " + "(" * 3_000 + "1" + ")" * 3_000,
        "select " + "struct(" * 40 + "1" + ")" * 40,
        "select 1 from a" + " join b" * 40,
        "psql -c '" + "explain " * 3_000 + "select 1'",
    ],
    ids=lambda command: command[:20],
)
def test_input_that_is_slow_for_a_parser_is_refused_quickly(command):
    is_destructive("select 1")
    # timeit turns off garbage collection, which can take a second once the agent frameworks are loaded.
    assert timeit.timeit(lambda: is_destructive(command), timer=time.thread_time, number=1) < 0.5
    assert is_destructive(command)


def test_the_commands_of_one_call_share_a_limit():
    assert list(destructive_among(["git add -A && git commit -m 'a b'"] * 999 + ["rm a"])) == ["rm a"]
    long = [f"echo {'a' * 900_000} {number}" for number in range(20)]
    unread = list(destructive_among(long))
    assert (long[0] in unread, long[-1] in unread) == (False, True)


def test_sql_that_cannot_be_parsed_is_not_logged(caplog):
    with caplog.at_level(logging.DEBUG):
        assert is_destructive("psql -c \"alter user app password 'hunter2'\"")
    assert caplog.text == ""


def test_sqlglot_is_imported_only_when_there_is_sql():
    program = (
        "import sys; from engine.risk.destructive_commands import is_destructive\n"
        "for command in ('git status', 'select 1'): is_destructive(command); print('sqlglot' in sys.modules)"
    )
    root = ROOT
    printed = subprocess.run([sys.executable, "-c", program], cwd=root, capture_output=True, text=True)
    assert printed.stdout.split() == ["False", "True"], printed.stderr

import random
import shutil
import subprocess
import time

import pytest

from engine.rules.action import Action
from engine.rules.conditions import Conditions
from engine.rules.patterns import Pattern
from tests.support.coding import RULES, Project, policy_with, verdict


def bash(command):
    return Action("Bash", {"command": command})


def rule(then, *patterns):
    return {"name": then, "command": list(patterns), "then": then}


@pytest.mark.parametrize(
    ("command", "allowed"),
    [
        ("pytest", True),
        ("'pytest' -k \"a or b\" '$(x); *' 2>&1", True),
        ("make lint && pytest -x\nmake lint # again", True),
        ("pytest-evil", False),
        ("./pytest", False),
        ("make lint deploy", False),
        ("make", False),
        ("'make lint'", False),
        ("sudo pytest", False),
        ("X=1 pytest", False),
        ("pytest *.py", False),
        ("pytest ~/a", False),
        ("pytest < a", False),
        ("pytest; make deploy", False),
        ("pytest 'unclosed", False),
    ],
)
def test_an_allow_pattern_is_whole_plain_words(command, allowed):
    policy = policy_with([rule("allow", "pytest *", "make lint")])
    assert verdict(bash(command), policy) == ("allow" if allowed else "no match")


DENIED = (
    "git push --force *",
    "git reset --hard *",
    "rm -rf *",
    "./deploy.sh *",
    "terraform apply",
    "cat .env *",
)


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("git push origin main --force", "deny"),
        ("ls && (sudo -u a env X=1 timeout 9 /usr/bin/GIT push --force) > log", "deny"),
        ("bash -c 'echo $(git push --force)'", "deny"),
        ("git -C app --no-pager reset --hard", "deny"),
        ("git push --force $REMOTE", "deny"),
        ("rm -fr /srv", "deny"),
        ("rm /srv -v -f -r", "deny"),
        (r"$'r\x6d' -rfv /srv", "deny"),
        ("find . | xargs rm -rf", "deny"),
        ("bash -x scripts/deploy.sh prod", "deny"),
        ("terraform -chdir=prod apply", "deny"),
        ("cat a ./.env", "deny"),
        ("git push --force; echo 'unclosed", "deny"),
        ("git -C app push -uf origin main", "deny"),
        ("git push origin +main", "deny"),
        ("rm -Rf build", "deny"),
        ("rm --recursive --force build", "deny"),
        ("terraform apply -auto-approve", "ask"),
        ("git -c alias.p='push --force' p", "ask"),
        ("git push $FLAGS", "ask"),
        ("git $VERB --force", "ask"),
        ("git reset --har", "ask"),
        ("$GIT push --force", "ask"),
        ("echo eA== | base64 -d | sh", "ask"),
        ("echo 'unclosed", "ask"),
        ("git push", "allow"),
        ("git push --force-with-lease", "allow"),
        ("git stash push --force", "allow"),
        ('git commit -m "$(cat message)"', "allow"),
        ("echo git push --force", "allow"),
        ("rm -r build", "allow"),
        ("terraform apply plan.out", "allow"),
    ],
)
def test_a_deny_pattern_matches_other_spellings_and_asks_when_it_cannot_tell(command, expected):
    policy = policy_with([rule("deny", *DENIED), {"name": "rest", "tool": "*", "then": "allow"}])
    assert verdict(bash(command), policy) == expected


def test_a_deny_pattern_is_about_shell_tools_only_and_cannot_vouch_for_powershell():
    policy = policy_with([rule("deny", "git push *")])
    assert verdict(Action("run_query", {"command": "git push"}), policy) == "no match"
    assert verdict(Action("PowerShell", {"command": "git push"}), policy) == "deny"
    assert verdict(Action("PowerShell", {"command": "git pu`sh` "}), policy) == "ask"
    assert verdict(Action("Bash", {"command": "git push", "new": 1}), policy) == "deny"


def prefix_covers(words, action):
    return Conditions(patterns=(Pattern.prefix(words),)).allowed_parts(action) == action.parts


def test_a_prefix_covers_a_command_only_if_it_covers_every_part():
    assert prefix_covers(["git", "add"], bash("git add a && git add b"))
    for command in ("git add a && git push", "git add $(x)", "git addx", ""):
        assert not prefix_covers(["git", "add"], bash(command))
    assert not prefix_covers(["git", "*"], bash("git push"))
    with pytest.raises(ValueError, match="at least one word"):
        prefix_covers([], bash("ls"))


ALLOWED = (
    'ls; echo "a $?" $?',
    "pytest -x",
    "ls -la src",
    "cat a | head -5",
    "cd src && ls",
    "echo 'a b' \"c\" 2>&1",
    "(wc -l a)",
)
SYNTAX = [
    *";&|<>()`'\"\\#$!{}*\n\r\t ",
    *(
        "&&",
        "||",
        "|&",
        ">>",
        ">&",
        "&>",
        ">|",
        "<>",
        "2>",
        "<<E\n",
        "\nE\n",
        "<<<",
        "\\\n",
        "$(",
        "${",
        "$'",
    ),
    *(
        "x",
        " x ",
        ";x",
        "\nx",
        "$(x)",
        "`x`",
        "<(x)",
        ">w",
        "() ",
        "x=",
        "PATH=. ",
        " #",
        "/dev/null",
        "eval ",
    ),
]


def test_adding_shell_syntax_never_allows_another_program_or_a_write(tmp_path):
    """Real bash runs whatever is allowed. It finds no programs, and prints the name of each that it tries."""
    project, generator, allowed = Project(tmp_path), random.Random(13), set()
    for _ in range(4500):
        command = generator.choice(ALLOWED)
        for _ in range(generator.randint(1, 3)):
            position = generator.choice([0, len(command), generator.randrange(len(command))])
            command = command[:position] + generator.choice(SYNTAX) + command[position:]
        if project.allows(command):
            allowed.add(command)
    assert len(allowed) > 200

    def files():
        return {each: each.lstat().st_mtime_ns for each in tmp_path.rglob("*")}

    before = files()
    script = """
        exec 9>&1 >/dev/null 2>&1
        PATH=/nonexistent
        command_not_found_handle() { printf '%s\\0' "$1" >&9; }
        for command in "$@"; do (eval -- "$command"; wait); done
    """
    run = [shutil.which("bash"), "-c", script, "bash", *sorted(allowed)]
    tried = subprocess.run(
        run, cwd=project.root, env={}, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE
    ).stdout
    assert set(tried.decode().split("\0")) == {"pytest", "ls", "cat", "head", "wc", ""}
    assert files() == before


@pytest.mark.parametrize("piece", [" a", "; cd src", " -l", "/a", " src/*.py", "'a'"])
def test_a_command_of_100_kb_is_judged_in_a_moment(tmp_path, piece):
    project, policy = Project(tmp_path), policy_with([*RULES, rule("deny", "ls -R x *")])
    started = time.process_time()
    action = project.action("Bash", {"command": "ls a" + piece * (100_000 // len(piece) - 4)})
    assert verdict(action, policy) != "deny"
    assert time.process_time() - started < 3

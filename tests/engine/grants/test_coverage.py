"""What counts as similar. The commands are only judged, and never run."""

import pytest

from engine.content.model import Workspace
from engine.grants import coverage
from engine.grants.model import Scope
from engine.rules.action import Action
from engine.rules.conditions import Undecidable
from hitl._workspace.describe import workspace_of


@pytest.fixture
def root(tmp_path):
    (tmp_path / "shop/tests").mkdir(parents=True)
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "shop/out").symlink_to(tmp_path / "elsewhere")
    return tmp_path / "shop"


def call(root, tool, args, cwd=""):
    return Action(tool, args, workspace=Workspace(**workspace_of(tool, args, str(root / cwd), str(root))))


def run(root, command, cwd="", **args):
    return call(root, "Bash", {"command": command, **args}, cwd)


def offered(action, scope, ways=coverage.ways_to_allow):
    return next((each for each in ways(action, action.parts) if each.scope == scope), None)


def covers(given, action):
    return coverage.allowed_parts(given, action) == action.parts and not coverage.is_guarded_command(action)


def test_a_prefix_names_one_job(root):
    for command, prefixes in {
        "pytest -x tests": ("pytest",),
        "uv run python -m pytest -q": ("uv run python -m pytest",),
        ".venv/bin/ruff check .": (".venv/bin/ruff check",),
        "npm run test:unit -- --watch=false": ("npm run test:unit",),
        "gh pr view 12": ("gh pr view",),
        "cd tests && git add . && git commit -m 'Fix it' 2>&1 | tail -3": (
            "cd",
            "git add",
            "git commit",
            "tail",
        ),
    }.items():
        assert offered(run(root, command), Scope.PREFIX).prefixes == prefixes


def test_no_prefix_is_offered_that_could_mean_anything(root):
    for command in (
        *(
            "sh x.sh",
            "bash -c ls",
            "sudo pytest",
            "env pytest",
            "xargs ls",
            "timeout 9 pytest",
            "ssh host ls",
        ),
        *(
            "python -c 1",
            "python x.py",
            "python -m pip list",
            "node -e 1",
            "npx cowsay",
            "uv run x",
            "uv run git push",
        ),
        *(
            "git",
            "git -c a=b status",
            "git rebase main",
            "git config a b",
            "make",
            "npm run",
            "npm install x",
        ),
        *(
            "./x",
            "/tmp/pytest",
            "docker run x",
            "find .",
            "A=1 pytest",
            "pytest > log",
            "pytest && ./x",
            "pytest $A",
        ),
    ):
        assert offered(run(root, command), Scope.PREFIX) is None, command
    assert offered(call(root, "Bash", {"command": "pytest"}), Scope.PREFIX)
    for tool in ("PowerShell", "run_sql"):
        assert offered(Action(tool, {"command": "pytest"}), Scope.PREFIX) is None


def test_a_prefix_covers_its_job_inside_the_workspace_and_nothing_else(root):
    given = offered(run(root, "pytest && make test && git push && cat a"), Scope.PREFIX)
    for command in (
        "pytest -q tests -k 'a or b'",
        f"pytest {root}/tests",
        "make test -j4",
        "git push -u origin fix",
    ):
        assert covers(given, run(root, command)), command
    for command in (
        *("pytest; ./x", "pytest $(./x)", "pytest > a.py", "pytest-watch", "PATH=. pytest", "sudo pytest"),
        *(
            "pytest out",
            "pytest ../elsewhere",
            "pytest --basetemp=/srv",
            "pytest -c../x",
            "cat .env",
            "cat ~/a",
        ),
        *("make test deploy", "make test SHELL=./x", "git push --force", "git push --receive-p=./x"),
        *("git push origin :main", "git push origin +main", "git push git@example.com:a/b"),
    ):
        assert not covers(given, run(root, command)), command
    assert covers(given, run(root, "pytest", "tests"))
    assert not covers(given, run(root, "pytest", "out"))
    assert not covers(given, run(root.parent / "elsewhere", "pytest"))
    assert not covers(given, run(root, "pytest", dangerouslyDisableSandbox=True))


def test_the_exact_action_ignores_its_description_but_not_its_folder_or_a_new_link(root):
    given = offered(run(root, "./deploy conf", description="Deploy"), Scope.EXACT)
    assert covers(given, run(root, "./deploy conf", description="Ship it"))
    assert not covers(given, run(root, "./deploy conf", "tests"))
    (root / "conf").symlink_to(root.parent / "elsewhere")
    assert not covers(given, run(root, "./deploy conf"))


def test_a_file_tool_is_granted_for_the_projects_own_files_only(root):
    def write(path):
        return call(root, "Write", {"file_path": str(root / path), "content": ""})

    given = offered(write("a.py"), Scope.TOOL)
    assert covers(given, write("tests/b.py"))
    for path in ("out/a.py", "../a.py", ".claude/settings.json", ".git/hooks/pre-commit", ".env"):
        assert not covers(given, write(path)), path
        assert offered(write(path), Scope.TOOL) is None
    assert offered(Action("Write", {"file_path": "a.py", "content": ""}), Scope.TOOL) is None


def test_a_refused_prefix_is_found_in_any_part_and_behind_wrappers(root):
    given = offered(
        run(root, "cd tests && sudo git push origin main | tail -1"), Scope.PREFIX, coverage.ways_to_deny
    )
    assert given.prefixes == ("git push",)
    for command in ("git push", "ls; git -C tests push -f", "sh -c 'git push'", "env A=1 /usr/bin/git push"):
        assert coverage.refuses(given, run(root, command)), command
    assert not coverage.refuses(given, run(root, "git status"))
    with pytest.raises(Undecidable):
        coverage.refuses(given, run(root, "git $VERB"))

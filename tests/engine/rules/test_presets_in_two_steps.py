"""An allowed change must not turn a later allowed command into something else. No command is run."""

import json
import sys

import pytest

from tests.support.coding import Project


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path)
    project.git("init")
    return project


def editable(project, names):
    return [
        each for each in names.split() if project.allows_tool("Write", {"file_path": each, "content": ""})
    ]


def test_a_file_name_cannot_become_a_script_a_pattern_a_verb_or_an_option(project):
    for name in ("s,a,id,e;s,x,y,", "log/a", "KEY", "%n"):
        project.write(name)
    commands = (
        "sed s,a,*, a",
        "git -C l?g push",
        "grep -r KE?",
        "grep -r -e KE?",
        "rg -u KE?",
        "printf ?n PATH",
        "mkdir new && cd new && mkdir ./-delete && find *",
    )
    assert [each for each in commands if project.allows(each)] == []
    assert project.allows("grep -n KEY src/*.py && sed -n 1p src/*.py")


def test_source_files_after_the_dashes_do_not_let_git_show_a_tracked_secret(project):
    project.write("next.js/.env")
    project.git("add", ".")
    commands = ("git grep -- 'x*.c'", "git diff 35fa310 -- a.py", "git log -p -- next.js")
    assert [each for each in commands if project.allows(each)] == []
    assert project.allows("git grep KEY -- '*.py' && git log -p main~2 -- a.py")


def test_a_secret_that_was_just_taken_out_of_the_index_is_not_shown(project):
    project.git("add", ".")
    project.git("-c", "user.name=a", "-c", "user.email=a@example.com", "commit", "-m", "Start")
    project.git("rm", "--cached", ".env", "certs/server.pem")
    assert not project.allows("git diff --cached")


@pytest.mark.parametrize("name", [".ignore", "certs/.rgignore"])
def test_a_search_is_not_allowed_where_ripgrep_is_told_to_read_what_git_ignores(project, name):
    project.write(".gitignore", ".env\n*.pem\n.rgignore\n")
    project.write(name, "dist\n")
    assert project.allows("rg KEY")
    project.write(name, "!*.pem\n")
    assert not project.allows("rg KEY") and not project.allows("rg KEY certs")


def test_a_bare_repository_in_the_project_is_neither_edited_nor_used(project):
    project.git("init", "--bare", "fixtures/repo")
    assert editable(project, "fixtures/repo/config fixtures/repo/hooks/a fixtures/a") == ["fixtures/a"]
    commands = ("git -C fixtures/repo log .", "cd fixtures/repo/refs && git status", "cat .git/config")
    assert [each for each in commands if project.allows(each)] == []


def test_what_the_settings_of_git_name_is_not_edited(project):
    project.git("config", "core.hooksPath", "tools/hooks")
    project.git("config", "include.path", "../shared.cfg")
    project.git("config", "filter.a.clean", "sh tools/clean.sh %f")
    assert editable(project, "tools/hooks/pre-push shared.cfg tools/clean.sh tools/a.sh") == ["tools/a.sh"]


def test_the_target_of_a_link_that_is_a_setting_is_not_edited(project):
    (project.root / "CLAUDE.md").symlink_to("docs/guide.md")
    (project.root / ".claude/skills").symlink_to("../skills")
    (project.root / ".git/hooks").mkdir(exist_ok=True)
    (project.root / ".git/hooks/pre-commit").symlink_to("../../check.sh")
    assert editable(project, "docs/guide.md skills/a/SKILL.md check.sh docs/a.md") == ["docs/a.md"]


def test_what_runs_with_every_call_is_not_edited(project, monkeypatch):
    hook = {"type": "command", "command": 'sh "$CLAUDE_PROJECT_DIR"/tools/lint.sh src'}
    project.write(".claude/settings.json", json.dumps({"hooks": {"Stop": [{"hooks": [hook]}]}}))
    monkeypatch.setattr(sys, "prefix", str(project.root / "venv"))
    monkeypatch.setenv("PATH", str(project.root / "bin"), prepend=":")
    assert editable(project, "tools/lint.sh venv/lib/a.pth bin/ls src/app.py") == ["src/app.py"]

import pytest
from click.testing import CliRunner

from hitl.cli import main
from hitl.workflow.definition import read_workflow
from hitl.workflow.git_snapshots import Snapshots, work_tree_of
from hitl.workflow.reaper import running_reaper
from hitl.workflow.shell import _Listener, run_command
from tests.support.paths import ROOT


@pytest.mark.parametrize(
    ("tasks", "words"),
    [
        ("{a: {run: x, needs: [b]}, b: {run: x, needs: [a]}}", "a cycle: a needs b needs a"),
        ("{draft: {run: x}, b: {run: x, needs: [drat]}}", "did you mean 'draft'"),
        ("{a: {run: x, require_human: true}}", "did you mean 'requires_human'"),
        ("{a: {run: x, requires_human: ture}}", "must be true or false"),
        ("{a: {run: x, requires_human: }}", "must be true or false"),
        ("{a: {run: x, loop: {max_iterations: 0}}}", "whole number"),
        ("{a: {verify: x}}", "tasks.a.run: needs a shell command"),
        ("[a]", "needs at least one task"),
    ],
)
def test_a_bad_file_is_refused_in_one_line(tmp_path, tasks, words):
    (tmp_path / "flow.yaml").write_text(f"name: spec\ntasks: {tasks}\n")
    ended = CliRunner(env={"HITL_TOKEN": ""}).invoke(main, ["workflow", "run", str(tmp_path / "flow.yaml")])
    assert (ended.exit_code, ended.stderr.count("\n"), words in ended.stderr) == (2, 1, True)


def test_the_example_is_a_workflow():
    assert read_workflow(ROOT / "examples/workflow.yaml").tasks["draft"].requires_human


async def test_output_is_bounded_and_made_safe_and_a_persons_token_stays_behind(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.setenv("HITL_TOKEN", "hitl_p_secret")
    command = r"""cat; seq 100000; printf '\033[2J\377[%s]' "$HITL_TOKEN" """
    with running_reaper() as reaper:
        result = await run_command(
            command, "noisy", tmp_path, {"HITL_FEEDBACK": "\0" + "é" * 200_000}, reaper
        )
    assert (result.code, len(result.output) < 21_000) == (0, True)
    assert result.output.startswith("[earlier output left out]")
    assert capsys.readouterr().err.endswith("noisy | 100000\nnoisy | ⟨U+001B⟩[2J�[]\n")


async def test_a_restore_loses_no_ignored_file_and_leaves_branch_index_and_stash(world, project):
    top = project.top

    def write(**files):
        for name, text in files.items():
            (top / name).write_text(text)

    def users_own():
        return project.git("rev-parse", "HEAD", "stash"), (top / ".git/index").read_bytes()

    project.git("init", "-q")
    write(text="committed", secret="kept", forced="tracked", **{".gitignore": "secret\nforced\n"})
    project.git("add", "-f", "text", "forced", ".gitignore")
    project.git("commit", "-qm", "First")
    write(text="stashed")
    project.git("stash", "-q")
    write(text="unstaged", notes="then")
    before = users_own()
    commit = Snapshots(work_tree_of(top), world.folder / "index", "run").take()

    write(text="later", notes="now ignored", forced="later", **{".gitignore": "notes\n"})
    restarted = Snapshots(top, world.folder / "another index", "run")
    saved = restarted.save_before_restoring(commit)
    restarted.restore(commit, saved)
    names = ("text", "notes", "secret", "forced")
    assert [(top / name).read_text() for name in names] == ["unstaged", "then", "kept", "tracked"]
    assert (project.git("show", f"{saved}:notes"), users_own()) == ("now ignored", before)


async def test_a_folder_that_git_ignores_counts_as_outside_git(project):
    top = project.top
    project.git("init", "-q")
    (top / ".gitignore").write_text("cache/\n")
    for name in ("source", "cache"):
        (top / name).mkdir()
    assert (work_tree_of(top / "source"), work_tree_of(top / "cache")) == (top, None)


def test_no_half_of_a_secret_is_left_where_a_commands_output_was_cut():
    # The tokens shrink so much when masked that the start of what was kept would come into view.
    listener, token = _Listener("draft"), "ghp_" + "a1B2" * 50
    listener.pipe_data_received(1, f"{token}\n".encode() * 400 + b"done")
    assert ("a1B2" in listener.output(), listener.output().endswith("[masked]\ndone")) == (False, True)

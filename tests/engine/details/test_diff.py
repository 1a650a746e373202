import subprocess

import pytest

from engine.details.diff import File, read_diff
from hitl.adapters.claude_code.diff import diff_of

HUNK = "--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+b\n"


def test_what_git_prints_is_read_with_its_renames_binaries_and_modes(tmp_path):
    def git(*args):
        options = ["-c", "user.name=Ana", "-c", "user.email=ana@example.com", "-c", "commit.gpgsign=false"]
        return subprocess.check_output(["git", *options, *args], cwd=tmp_path, text=True)

    def commit(files):
        for name, text in files.items():
            (tmp_path / name).write_text(text)
        git("add", "-A")
        git("commit", "-qm", "Change\n\n- one\n- two")

    git("init", "-q")
    commit({"gone": "1\n2\n", "old name": "same\n", "run me": "ls\n", "logo": "\0a", "q.sql": "-- a/x\nkeep"})
    (tmp_path / "gone").unlink()
    (tmp_path / "old name").rename(tmp_path / "new name")
    (tmp_path / "run me").chmod(0o755)
    (tmp_path / "link").symlink_to("logo")
    commit({"logo": "\0b", "q.sql": "++ b/x\nkeep"})
    for args in (["diff", "HEAD~"], ["show", "--color"], ["format-patch", "-1", "--stdout"]):
        assert read_diff(git(*args)).files == (
            File("gone", 0, 2, ["deleted"]),
            File("link", 1, 0, ["new", "symbolic link"]),
            File("logo", 0, 0, ["binary"]),
            File("new name", 0, 0, ["renamed from old name"]),
            File("q.sql", 1, 1),
            File("run me", 0, 0, ["now executable"]),
        )


def test_the_hooks_diff_is_read_whatever_its_lines_look_like():
    diff = diff_of("Edit", {"file_path": "/a\nb", "old_string": "-- x", "new_string": "++ y\n@@ z"})
    assert read_diff(f"Claude Code\n{diff}").files == (File('"/a\\nb"', 2, 1),)


@pytest.mark.parametrize(
    "other",
    [
        "  --- a/y\n  +++ b/y\n  @@ -1 +0,0 @@\n  -a\n",
        "*** a/y\n--- b/y\n***************\n*** 1 ****\n- a\n--- 0 ----\n",
        "Index: y\n1d0\n< a\n",
        "Submodule lib 1234567..89abcde (rewind):\n",
        "File a/y is a directory while file b/y is a regular file\n",
    ],
)
def test_a_change_in_another_form_is_not_left_out_of_the_counts(other):
    assert read_diff(other + HUNK).problem == "part of it is not a unified diff"


@pytest.mark.parametrize(
    "text", ["words", HUNK[:-3], HUNK + "+extra\n", HUNK[16:], HUNK.replace("@@ -1", "@@@ -1 -1")]
)
def test_a_diff_that_does_not_add_up_is_not_counted(text):
    diff = read_diff(text)
    assert (diff.files, bool(diff.problem)) == ((), True)

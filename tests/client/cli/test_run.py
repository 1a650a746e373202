"""`hitl run` runs what was shown: the same files and the same input, and only while its task may go on."""

import asyncio
import hashlib
import os
from pathlib import Path

import pytest

from devserver.environment import clean_environment
from devserver.process import spawn_hitl
from hitl.cli.run import bound_files
from hitl.cli.run.bound_files import BoundFiles
from hitl.errors import Refused
from tests.support.world import ANA, finish


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("k8s/base").mkdir(parents=True)
    for name in ("plan.out", "other.out", "k8s/base/app.yaml", "deploy.sh", "a plan"):
        Path(name).write_text(name)
    Path("deploy.sh").chmod(0o755)
    Path("latest").symlink_to("plan.out")
    Path("k8s/loop").symlink_to(".")
    Path("k8s/shared").symlink_to("../other.out")


def rewrite(name):
    """With the same size and modification time, so that only the content tells."""
    before = Path(name).stat()
    Path(name).write_bytes(b"x" * before.st_size)
    os.utime(name, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize(
    ("command", "changed"),
    [
        (["true", "plan.out"], "plan.out"),
        (["true", "--plan=plan.out"], "plan.out"),
        (["true", "-fplan.out"], "plan.out"),
        (["true", "--data", "plan=@plan.out"], "plan.out"),
        (["true", "file://plan.out"], "plan.out"),
        (["true", "--files=other.out,plan.out"], "plan.out"),
        (["true", "latest"], "plan.out"),
        (["true", "-chdir=k8s"], "k8s/base/app.yaml"),
        (["true", "k8s/"], "other.out"),
        (["./deploy.sh"], "deploy.sh"),
        (["env", "bash", "-ec", "true&&cat<'a plan'"], "a plan"),
        (["sh", "-c", "cat *.out # don't"], "plan.out"),
        (["bash", "-c", "cat {other,plan}.out"], "plan.out"),
        (["sh", "-c", 'echo "$(cat plan.out)"'], "plan.out"),
        (["sh", "-c", "echo `cat plan.out`"], "plan.out"),
        (["sh", "-ce", "--", "sh -c 'ls k8s'"], "k8s/base/app.yaml"),
        (["true", "-c", "print(open('a plan').read())"], "a plan"),
        (["true", "-F", "plan=@plan.out;type=text/plain"], "plan.out"),
        (["true", "k8s/base/*.yaml"], "k8s/base/app.yaml"),
        (["true", "-v", "./k8s:/app"], "k8s/base/app.yaml"),
    ],
)
def test_a_change_to_a_file_that_the_command_names_is_noticed(project, command, changed):
    files = BoundFiles(command, [], [])
    assert files.change() is None
    rewrite(changed)
    assert files.change().endswith("has changed")


def test_files_that_appear_vanish_or_are_swapped_are_noticed(project, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path('k8s').resolve()}:{os.environ['PATH']}")
    appearing, vanishing, inside, linked, program = (
        BoundFiles(command, [], [])
        for command in (["ls", "new"], ["ls", "a plan"], ["ls", "k8s"], ["ls", "latest"], ["true"])
    )
    Path("new").touch()
    Path("a plan").unlink()
    Path("k8s/true").touch(0o755)
    Path("latest").unlink()
    Path("latest").symlink_to("other.out")
    assert appearing.change() == "new has appeared"
    assert vanishing.change() == "a plan has been removed"
    assert inside.change() == "k8s/true has appeared"
    assert linked.change() == "latest has changed"
    assert program.change()


def test_a_piped_script_binds_its_files_and_a_wrapper_binds_the_program_behind_it(project, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path('k8s').resolve()}:{os.environ['PATH']}")
    Path("k8s/rollout").write_text("old")
    Path("k8s/rollout").chmod(0o755)
    piped, wrapped = BoundFiles(["sh"], [], [], "cat plan.out"), BoundFiles(["env", "rollout"], [], [])
    rewrite("plan.out")
    rewrite("k8s/rollout")
    assert piped.change() == "plan.out has changed"
    assert wrapped.change().endswith("rollout has changed")


def test_prose_sql_and_the_contents_of_a_folder_that_is_left_out_bind_nothing(project):
    command = ["true", "-m", "tidy k8s .", "select * from t", "see k8s/base/app.yaml and /proc/uptime"]
    assert len(BoundFiles(command, [], ["k8s/base"]).descriptions) == 1


def test_a_file_that_is_rewritten_while_a_later_one_is_hashed_is_noticed(project, monkeypatch):
    files, file_digest = BoundFiles(["true", "plan.out", "other.out"], [], []), hashlib.file_digest

    def slow_digest(file, name):
        if file.name == "other.out":
            Path("plan.out").write_text("another plan")
        return file_digest(file, name)

    monkeypatch.setattr(hashlib, "file_digest", slow_digest)
    assert files.change() == "plan.out has changed"


def test_bind_adds_no_bind_leaves_out_and_what_cannot_be_checked_is_refused(project, monkeypatch):
    files = BoundFiles(["true", "plan.out", "k8s", "/dev/null", "/"], ["a plan"], ["./plan.out", "k8s/base/"])
    rewrite("plan.out")
    rewrite("k8s/base/app.yaml")
    assert files.change() is None
    rewrite("a plan")
    assert files.change() == "a plan has changed"

    os.mkfifo("pipe")
    monkeypatch.setattr(bound_files, "MAX_FOLDER_ENTRIES", 2)
    for word, bind, words in [
        ("pipe", [], "is a pipe"),
        ("k8s", [], "holds over"),
        ("x", ["gone"], "no such"),
    ]:
        with pytest.raises(Refused, match=words):
            BoundFiles(["true", word], bind, [])
    assert (
        "k8s (a folder with 4 entries"
        in BoundFiles(["true", "k8s", "pipe"], ["k8s"], ["pipe"]).descriptions[0]
    )


async def start(world, *args, stdin=asyncio.subprocess.DEVNULL):
    env = clean_environment(HITL_URL=world.url, HITL_TOKEN=world.token)
    return await spawn_hitl("run", *args, cwd=world.folder, env=env, stdin=stdin)


async def ending(process):
    out, err = await asyncio.wait_for(process.communicate(), 60)
    return process.returncode, out.decode(), err.decode()


async def test_a_plan_that_is_regenerated_during_the_wait_is_not_applied_not_even_by_its_key(world):
    await world.start()
    (world.folder / "plan.out").write_text("destroy 1")
    command = ("--key", "k", "--no-bind", "state", "--", "cat", "plan.out")
    running, card = await start(world, *command), await world.next_card()
    assert f"plan.out (9 bytes, sha256 {hashlib.sha256(b'destroy 1').hexdigest()})" in card.visible_text
    assert 'not_checked: ["state"]' in card.visible_text
    (world.folder / "plan.out").write_text("destroy 171")
    code, out, err = await ending(await start(world, *command))
    assert (code, out, "use a new key" in err) == (16, "", True)
    await world.click(ANA, card, "Approve")
    code, out, err = await ending(running)
    assert (code, out, "plan.out has changed" in err) == (16, "", True)
    await world.settle()
    assert "The command was not run: plan.out has changed." in card.visible_text


async def test_a_silent_pipe_does_not_hang_and_input_that_comes_late_gets_a_new_card(world):
    await world.start()
    silent, first = await world.spawn("run", "cat"), await world.next_card()
    late, second = await world.spawn("run", "sh"), await world.next_card(2)
    await world.click(ANA, first, "Approve")
    assert await silent.wait() == 0
    assert "nothing came on standard input" in (await finish(silent)).err

    finishing = asyncio.create_task(finish(late, "echo one\necho two\n"))
    third = await world.next_card(3)
    assert "input has begun" in second.visible_text
    assert "echo one" in third.visible_text
    (request,) = await world.client.pending()
    assert request.request["facts"] == {"commands": ["sh <<'END'\necho one\necho two\nEND"]}
    await world.click(ANA, third, "Approve")
    assert (await finishing).out == "one\ntwo\n"


async def test_a_redirected_file_is_shown_and_checked_and_a_piped_password_stays_out_of_the_channel(world):
    await world.start()
    script = world.folder / "script"
    script.write_text("echo shown")
    with script.open() as stdin:
        redirected, card = await start(world, "sh", stdin=stdin), await world.next_card()
    assert 'input: "echo shown"' in card.visible_text
    script.write_text("echo other")
    await world.click(ANA, card, "Approve")
    assert (await ending(redirected))[:2] == (16, "")

    login = asyncio.create_task(world.cli("run", "true", "--password-stdin", stdin="correct-horse-42"))
    assert "correct-horse" not in (await world.next_card(2)).visible_text
    (request,) = await world.client.pending()
    assert request.args["input_secret"] == "correct-horse-42"
    await world.client.cancel(request.id)
    assert (await login).code == 13


async def test_it_waits_while_its_task_is_paused_and_checks_the_files_afterwards(world):
    await world.start()
    ana, plan = world.as_person(ANA), world.folder / "plan.out"
    plan.write_text("one")
    _, task = await world.http("POST", "/v1/tasks", json={"title": "Release"})
    runs = [
        await start(world, "--task", task["id"], *command) for command in (["echo", "ran"], ["cat", plan])
    ]
    await world.next_card(2)
    await ana.steer(task["id"], "pause")
    for card in world.cards():
        await world.click(ANA, card, "Approve")
    for running in runs:
        await running.stderr.readuntil(b"is paused")
    plan.write_text("two")
    await ana.steer(task["id"], "resume")
    assert [(await ending(each))[:2] for each in runs] == [(0, "ran\n"), (16, "")]

"""Config, workflow, queue and instruction files: damaged, saved by other programs, and past their limits."""

import json
import os
import random
import tracemalloc
from pathlib import Path

import pytest
import yaml

from bot.config.loader import load_config
from bot.errors import OperatorError
from hitl.bridge import instruction_file, queue_file, templates
from hitl.bridge.files import UnusableFile, read_text_file
from hitl.bridge.instruction_file import ParsedInstruction
from hitl.bridge.request_state import RequestLog, RequestRecord
from hitl.errors import Refused
from hitl.shared.yaml_file import read_yaml
from hitl.workflow.definition import read_workflow
from tests.support.random_texts import damaged, texts


def read_queued(path):
    record = queue_file.read(path)
    return queue_file.status_of(record), queue_file.question_of(record, path.parent)


def read_instruction(path):
    content = read_text_file(path, instruction_file.MAX_CHARACTERS)
    return instruction_file.parse("note.md", content, path.parent)


# The reader, the one exception that it may raise, and a clean file.
KINDS = {
    "config": (
        load_config,
        OperatorError,
        'policies:\n  default: &a\n    channel: "#ops"\n    approvers: [U01ANA00001, "@release"]\n'
        "    timeout: {after: 1h, action: reject}\n  two:\n    <<: *a\n    quorum: 2\n",
    ),
    "workflow": (
        read_workflow,
        ValueError,
        "name: café\ntasks:\n  a:\n    run: |\n      make\n      make test\n"
        "  b: {run: x, needs: [a], requires_human: true, loop: {until: y, max_iterations: 3}}\n",
    ),
    "queue": (
        read_queued,
        UnusableFile,
        '{"request_id": 1, "task_id": "café", "status": "PENDING",\n'
        '  "full_context_path": "a.md", "options": ["A", "B"]}\n',
    ),
    "instruction": (read_instruction, UnusableFile, "# Abort\n<!-- How -->\nReason: café\n- [x] Roll back\n"),
}
SLIPS = [
    *"[]{}:,-#&*!|>'\"%@`?\\ \t\n\r\0\x85\u2028\ufeffé9",
    "<<: ",
    "!!int ",
    "---\n",
    "\\ud800",
    "\\U99999999",
]
SAVED = [
    lambda text: text.encode("utf-8-sig"),
    lambda text: text.replace("\n", "\r\n").encode(),
    lambda text: text.replace("\n", "\r").encode(),
    lambda text: ("\n\n" + text.replace("\n", " \t\n") + "\n\n").encode(),
]
every_kind = pytest.mark.parametrize(("read", "refusal", "clean"), KINDS.values(), ids=KINDS)


@pytest.fixture
def file(tmp_path):
    return tmp_path / "file"


def written(file, text):
    file.write_bytes(text if isinstance(text, bytes) else text.encode())
    return file


@every_kind
def test_a_damaged_file_is_read_or_refused_in_one_line(file, read, refusal, clean):
    refused = 0
    for text in damaged(clean, SLIPS, 600):
        try:
            read(written(file, text))
        except refusal as error:
            refused += 1
            assert "\n" not in str(error), text
            assert refusal is UnusableFile or str(file) in str(error), text
    assert 100 < refused < 600


@every_kind
def test_a_file_reads_the_same_from_any_editor_or_its_encoding_is_named(file, read, refusal, clean):
    expected = read(written(file, clean))
    assert [read(written(file, save(clean))) for save in SAVED] == [expected] * len(SAVED)
    for encoding in ("utf-16", "cp1252"):
        with pytest.raises(refusal, match="save it as UTF-8"):
            read(written(file, f"{clean}é".encode(encoding)))


@every_kind
def test_a_pipe_a_device_and_a_huge_file_are_refused_without_being_read(file, read, refusal, clean):
    os.mkfifo(pipe := file.with_name("pipe"))
    for path in (pipe, Path("/dev/zero"), file.parent):
        with pytest.raises(refusal, match="not a regular file"):
            read(path)
    os.truncate(written(file, clean), 10**10)
    tracemalloc.start()
    try:
        with pytest.raises(refusal, match="over the limit"):
            read(file)
        assert tracemalloc.get_traced_memory()[1] < 50_000_000
    finally:
        tracemalloc.stop()


def aliases(levels, shape):
    return "a0: &a0 {k: v}\n" + "".join(
        f"a{n + 1}: &a{n + 1} {shape.replace('*', f'*a{n}')}\n" for n in range(levels)
    )


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (aliases(9, "[*, *, *, *, *, *, *, *, *]"), "line 6: is over the limit of 200,000 values"),
        (aliases(14, "{<<: [*, *, *, *, *, *]}"), "200,000 values"),
        (f"a: &a {'x' * 500_000}\nb: [{'*a, ' * 100}]", "200,000 values"),
        (aliases(40, "[*]"), "32 levels"),
        ("[" * 500_000, "32 levels|maximum nesting depth"),
        ("- " * 500_000, "32 levels"),
        ("a: &a [*a]", "names no anchor"),
        ("until: ! grep error log", "starts with ! in quotes"),
        ("run: {{ x }}", "starts with { in quotes"),
        ("a: b\n---\nc: d", "line 3: a second document"),
        ('a: "b\nc: d\n', "from line 1"),
        ("```yaml\na: b\n```", "remove the ```"),
    ],
    ids=range(12),
)
def test_yaml_that_would_explode_or_mislead_is_refused_with_the_cause(file, text, words):
    with pytest.raises(ValueError, match=words):
        read_yaml(written(file, text))


def test_yaml_reads_back_as_a_library_wrote_it(file):
    pick, words = random.Random(0), texts([*"a1:#-[{'\"!*&é\n", "no", "1:30", "~", "a b"], 300, most=4)
    made = []

    def value(depth):
        shape = pick.choice("ttlma" if depth < 4 else "t")
        if shape == "t" or (shape == "a" and not made):
            return pick.choice(words)
        if shape == "a":
            return pick.choice(made[-3:])
        items = [value(depth + 1) for _ in range(pick.randrange(3))]
        made.append(items if shape == "l" else {pick.choice(words): item for item in items})
        return made[-1]

    for _ in range(200):
        made.clear()
        content = {"a": value(0), "b": value(0)}
        text = yaml.safe_dump(content, default_flow_style=pick.random() < 0.5, allow_unicode=True)
        assert read_yaml(written(file, text)) == content


def test_own_keys_win_over_merged_ones_and_earlier_merges_over_later(file):
    text = "a: &a {x: a, y: a}\nb: &b {<<: *a, x: b, z: b}\nc: {y: c, <<: [*b, *a]}\n---\n"
    assert read_yaml(written(file, text)) == next(yaml.safe_load_all(text))


def test_a_workflow_is_refused_exactly_when_its_needs_go_round(file):
    pick = random.Random(0)
    for _ in range(200):
        needs = {name: pick.sample("abcde", pick.choice([0, 0, 1, 2])) for name in "abcde"}
        done = set()
        for _ in needs:
            done |= {name for name in needs if done.issuperset(needs[name])}
        tasks = {name: {"run": "x", "needs": needs[name]} for name in needs}
        written(file, json.dumps({"name": "n", "tasks": tasks}))
        if len(done) == len(needs):
            assert {name: list(task.needs) for name, task in read_workflow(file).tasks.items()} == needs
        else:
            with pytest.raises(ValueError, match="a cycle"):
                read_workflow(file)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"status": "APPROVED", "status": "PENDING"}', "'status' twice"),
        ('{"a": ' + "[" * 40 + "]" * 40 + "}", "32 levels"),
        ("[" * 500_000, "32 levels"),
        (json.dumps({"a": [0] * 100_000}), "100,000 values"),
        ("```json\n{}\n```", "at '```'"),
    ],
    ids=range(5),
)
def test_a_queue_file_that_is_ambiguous_or_could_not_be_written_back_is_refused(file, text, words):
    with pytest.raises(UnusableFile, match=words):
        queue_file.read(written(file, text))


def test_no_prose_comment_or_code_changes_an_action_or_asks_for_a_rollback(tmp_path):
    hidden = ["<!--\nAction: pause\n- [x] Roll back\n-->", "```\nAction: pause\n- [x] Roll back\n```"]
    lines = [*hidden, "- [ ] Roll back", "- [x] Do not roll back", "Roll back?", "## Pause", "`<!--`", ""]
    for body in texts([f"{line}\n" for line in lines], 500, most=6):
        order = instruction_file.parse("a.md", f"# Abort\nNow\n{body}", tmp_path)
        assert (order.action, order.rollback) == ("abort", False)


def test_a_formatters_escapes_neither_fill_in_a_template_nor_untick_a_box(tmp_path):
    templates.write_missing(tmp_path)
    blank = (tmp_path / "abort.md").read_text().replace("_", r"\_").replace("[ ]", r"\[ \]")
    with pytest.raises(UnusableFile, match="nobody has filled in"):
        instruction_file.parse("a.md", blank, tmp_path)
    assert instruction_file.parse("a.md", blank.replace("[ ", "[x"), tmp_path) == ParsedInstruction(
        "abort", "", True
    )


def test_the_bridges_memory_outlives_a_torn_note_and_is_shared(file):
    first, second = RequestRecord("req_1", "t", "d"), RequestRecord("req_2", "t", "d")
    written(file, json.dumps({"a": vars(first), "b": vars(first)}) + '\n{"a": {"id": "re')
    ours, theirs = RequestLog(file), RequestLog(file)
    ours.refresh()
    theirs.append("b", None)
    ours.append("c", second)
    for ledger in (ours, theirs):
        ledger.refresh()
        assert ledger.records == {"a": first, "c": second}
    with pytest.raises(Refused, match="damaged"):
        RequestLog(written(file, "{")).refresh()

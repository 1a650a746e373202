"""Times hitl's own parsers on ordinary and on worst-case input, at two sizes ten times apart."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.features import Timing
from bot.slack.listeners.message_parsing import as_typed
from engine.risk.destructive_commands import is_destructive
from engine.risk.path_scope import outside
from hitl.bridge import instruction_file, queue_file
from hitl.bridge.files import UnusableFile
from hitl.shared.masking import mask
from hitl.shared.safe_text import visible
from hitl.workflow.definition import read_workflow

_LOG_LINE = "2027-01-02T10:00:00Z step 7: applied migration add_refund_key to shard eu-3 in 41 ms\n"
_GLOBS = [f"**/a/**/*.x{number}" for number in range(100)]


def parser_timings() -> Iterator[Timing]:
    """Each text is a start, a piece that is repeated, and an end. A row gives the slowest of its texts."""
    with TemporaryDirectory() as folder:
        file = Path(folder, "file")
        rows: dict[str, tuple[Callable[[str], object], int, list[tuple[str, str, str]]]] = {
            "Masking logs": (mask, 10**6, [("", _LOG_LINE, "")]),
            "Masking awkward text": (
                mask,
                10**6,
                [("", piece, "(") for piece in ("xoxb-", "sk-", "token=", "://a:", "bearer ")],
            ),
            "Showing coloured logs": (visible, 10**6, [("", f"\x1b[32m✓\x1b[0m {_LOG_LINE}", "")]),
            "Reading an awkward command": (
                is_destructive,
                10**6,
                [
                    *(("", piece, "") for piece in (">", "a|", "a;", "git push ", "`", "$(", "'a ")),
                    ("run '", '"a b" (', "'"),
                    ("select ", "1,", "1"),
                    ("select 1 from a", " join b", ""),
                ],
            ),
            "Reading a command that writes a file": (
                is_destructive,
                500_000,
                [("cat > log <<'E'\n", _LOG_LINE, "E")],
            ),
            "Comparing deep paths with 100 globs": (
                lambda text: outside(text.split(), _GLOBS),
                10**6,
                [("", "a/" * 499 + "b ", "")],
            ),
            "Reading an awkward reply": (
                as_typed,
                40_000,
                [("", piece, "") for piece in ("<", "<a|", "<a>")],
            ),
            "Reading an awkward instruction file": (
                partial(_instruction, file),
                instruction_file.MAX_CHARACTERS,
                [
                    ("", "<!--", ""),
                    ("# a", " ", "b"),
                    ("___a", "_", "b"),
                    ("a", "\n", ""),
                    ("", "- [x] a\n", ""),
                ],
            ),
            "Reading and rewriting a queue file": (
                partial(_queue_file, file),
                10**6,
                [('{"a": [', '{"line": "of a long log"},', "0]}")],
            ),
            "Reading a workflow": (partial(_workflow, file), 10**6, [("", "a task with a command\n", "")]),
        }
        for name, (parse, largest, texts) in rows.items():
            for size in (largest // 10, largest):
                inputs = (start + piece * (size // len(piece)) + end for start, piece, end in texts)
                yield f"{name}, {size:,} characters", max(_milliseconds(parse, text) for text in inputs)


def _milliseconds(parse: Callable[[str], object], text: str) -> float:
    """The CPU time of the faster of two runs."""
    took = []
    for _ in range(2):
        started = time.process_time()
        parse(text)
        took.append(time.process_time() - started)
    return min(took) * 1000


def _instruction(templates: Path, text: str) -> None:
    with suppress(UnusableFile):
        instruction_file.parse("context.md", text, templates)


def _queue_file(file: Path, text: str) -> None:
    file.write_text(text)
    queue_file.text_of(queue_file.read(file))


def _workflow(file: Path, text: str) -> None:
    tasks = {f"t{number}": {"run": "true"} for number in range(len(text) // 27)}
    file.write_text(json.dumps({"name": "b", "tasks": tasks}))
    read_workflow(file)

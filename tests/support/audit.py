"""Running `hitl audit` without the cost of a process."""

import io
import json

from click.testing import CliRunner

from bot.audit.export import write_jsonl
from bot.cli.audit import audit
from bot.errors import OperatorError
from storage.audit import anchors
from storage.audit.audit_log import provable_records

DAY = 86400


def exported(world):
    out = io.StringIO()
    with world.database.session() as session:
        write_jsonl(provable_records(session), out)
    return out.getvalue()


def records_in(export):
    return [json.loads(line) for line in export.splitlines()]


def as_export(records, **options):
    return "".join(json.dumps(record, **options) + "\n" for record in records)


def head_of(world):
    with world.database.session() as session:
        return anchors.head(session).hash


def verify(world, *args, export=None):
    """The exit code and the output. An export is checked with no database at hand."""
    url = world.database_url if export is None else "nothing://"
    if export is not None:
        file = world.folder / "export.jsonl"
        file.write_bytes(export if isinstance(export, bytes) else export.encode())
        args = (*args, str(file))
    result = CliRunner().invoke(audit, ["verify", *args], env={"HITL_DATABASE_URL": url})
    if isinstance(result.exception, OperatorError):
        return 2, str(result.exception)
    assert result.exception is None or isinstance(result.exception, SystemExit), result.exc_info
    return result.exit_code, result.output

"""The schema. Times are seconds since the epoch, so no zone can be lost on the way."""

from typing import Any

from sqlalchemy import BigInteger, Double, Index, Integer, LargeBinary, Table, Text, UniqueConstraint, text
from sqlmodel import Field, SQLModel

# SQLite numbers rows by itself only in a column declared INTEGER.
_SERIAL: Any = BigInteger().with_variant(Integer, "sqlite")


# Rules and grants may decide thousands of requests for each that people see. Queries for the rest use this
# very text, or SQLite would not use the indexes that hold only those.
NOT_BY_RULE = "substr(source, 1, 5) NOT IN ('rule:', 'grant')"


def _partial_index(name: str, *columns: str, where: str) -> Index:
    return Index(name, *columns, sqlite_where=text(where), postgresql_where=text(where))


class RequestRow(SQLModel, table=True):
    """`state` is the whole of `engine.requests.model.Request`; the other columns repeat what queries need."""

    __tablename__ = "requests"
    __table_args__ = (
        UniqueConstraint("caller", "key", name="requests_by_key"),
        Index("requests_by_caller", "caller", "id"),
        _partial_index("requests_open", "id", "caller", where="ended_at IS NULL"),
        _partial_index("requests_by_action", "action", "id", where="action IS NOT NULL"),
        _partial_index("requests_ended", "policy", "ended_at", where="ended_at IS NOT NULL"),
        _partial_index("requests_by_requester", "requested_by", "ended_at", where="requested_by IS NOT NULL"),
        _partial_index("requests_not_by_rule", "policy", "ended_at", where=NOT_BY_RULE),
        _partial_index("requests_not_by_rule_for", "requested_by", "ended_at", where=NOT_BY_RULE),
        _partial_index("requests_due", "due_at", where="due_at IS NOT NULL"),
        _partial_index("requests_expiring", "expires_at", where="expires_at IS NOT NULL"),
    )

    id: str = Field(primary_key=True)
    caller: str
    key: str | None
    policy: str
    requested_by: str | None
    kind: str = Field(sa_column_kwargs={"server_default": "approval"})
    action: str | None
    created_at: float = Field(sa_type=Double, sa_column_kwargs={"server_default": "0"})
    # Separated by spaces.
    triggers: str | None
    status: str
    source: str | None
    escalated: int
    deadline: float | None = Field(sa_type=Double)
    due_at: float | None = Field(sa_type=Double)
    expires_at: float | None = Field(sa_type=Double)
    ended_at: float | None = Field(sa_type=Double)
    chain_length: int
    chain_head: str
    state: str = Field(sa_type=Text)


class ParticipantRow(SQLModel, table=True):
    """Who takes part in a request, so that lists can be queried without parsing any request's state."""

    __tablename__ = "participants"
    __table_args__ = (Index("participants_by_person", "who", "part"),)

    request_id: str = Field(primary_key=True, foreign_key="requests.id")
    # `voter`, only while the request is open; `assignee`; or `lead`.
    part: str = Field(primary_key=True)
    # A member id. A lead may also be a group.
    who: str = Field(primary_key=True)


class RuleUsageRow(SQLModel, table=True):
    """What a rule with a limit has allowed in a short interval that ends at `at`."""

    __tablename__ = "rule_usage"

    policy: str = Field(primary_key=True)
    rule: str = Field(primary_key=True)
    at: float = Field(primary_key=True, sa_type=Double)
    amount: float = Field(sa_type=Double)


class GrantRow(SQLModel, table=True):
    """Points to a request whose grant has not been revoked or ended. It may have expired."""

    __tablename__ = "grants"
    __table_args__ = (
        Index("grants_by_run", "caller", "workflow_id", "lookup_key"),
        Index("grants_by_expiry", "expires_at"),
    )

    request_id: str = Field(primary_key=True, foreign_key="requests.id")
    caller: str
    workflow_id: str
    # See `engine.grants.lookup`.
    lookup_key: str
    policy: str
    expires_at: float = Field(sa_type=Double)


class AbsenceRow(SQLModel, table=True):
    __tablename__ = "absences"

    person: str = Field(primary_key=True)
    until: float = Field(sa_type=Double)
    stand_in: str | None
    email: str | None


class GroupMemberRow(SQLModel, table=True):
    """Somebody who was in a Slack group when it was last read. It gives no right."""

    __tablename__ = "group_members"

    name: str = Field(primary_key=True)
    person: str = Field(primary_key=True)


class RunRow(SQLModel, table=True):
    """The counts of one run, under a policy that gathers runs. See `engine.requests.runs.Run`."""

    __tablename__ = "runs"

    id: str = Field(primary_key=True)
    caller: str
    workflow_id: str
    active_at: float = Field(sa_type=Double)
    waiting: int
    allowed: int
    denied: int
    approved: int
    rejected: int
    other: int


class RunMessageRow(SQLModel, table=True):
    """A message under which a run's cards are gathered. A deleted one is kept, as its thread remains."""

    __tablename__ = "run_messages"
    __table_args__ = (Index("run_messages_by_run", "run_id"),)

    channel: str = Field(primary_key=True)
    ts: str = Field(primary_key=True)
    run_id: str
    target: str
    state: str


class ContentRow(SQLModel, table=True):
    """What was asked. It is stored separately from the state, so that a click rewrites no large text."""

    __tablename__ = "contents"

    request_id: str = Field(primary_key=True, foreign_key="requests.id")
    digest: str = Field(primary_key=True)
    body: str = Field(sa_type=Text)


class UploadRow(SQLModel, table=True):
    """A file that a caller has uploaded, or is uploading."""

    __tablename__ = "uploads"
    __table_args__ = (
        Index("uploads_by_fingerprint", "caller", "fingerprint"),
        _partial_index("uploads_unused", "caller", "uploaded_at", where="uses = 0"),
    )

    id: str = Field(primary_key=True)
    caller: str
    # An `engine.attachments.model.Attachment`, and its hash. Both are null unless the file is whole.
    description: str | None = Field(sa_type=Text)
    fingerprint: str | None
    # What it counts against its caller's limit while no request uses it.
    size: int
    uploaded_at: float = Field(sa_type=Double)
    uses: int


class UploadChunkRow(SQLModel, table=True):
    __tablename__ = "upload_chunks"

    upload_id: str = Field(primary_key=True, foreign_key="uploads.id")
    number: int = Field(primary_key=True)
    data: bytes = Field(sa_type=LargeBinary)


class AttachmentRow(SQLModel, table=True):
    """The upload behind each of a request's attachments, in their order."""

    __tablename__ = "attachments"

    request_id: str = Field(primary_key=True, foreign_key="requests.id")
    number: int = Field(primary_key=True)
    upload_id: str


class CardRow(SQLModel, table=True):
    __tablename__ = "cards"
    __table_args__ = (
        Index("cards_by_thread", "channel", "thread_ts"),
        Index("cards_by_lineage", "lineage", "target"),
    )

    channel: str = Field(primary_key=True)
    ts: str = Field(primary_key=True)
    thread_ts: str
    request_id: str = Field(foreign_key="requests.id")
    lineage: str
    target: str


class ReplyRow(SQLModel, table=True):
    """The replies that have been applied, with the newest edit of each; and tasks' DMs and deleted cards."""

    __tablename__ = "replies"

    channel: str = Field(primary_key=True)
    ts: str = Field(primary_key=True)
    # The id of a request or a task. It is empty for a message in a DM that was about neither.
    about: str
    edited_at: float = Field(sa_type=Double)


class DeliveryRow(SQLModel, table=True):
    __tablename__ = "outbox"
    __table_args__ = (
        Index("outbox_by_lane", "lane", "caller", "rank", "id"),
        Index("outbox_by_subject", "about"),
        _partial_index("outbox_attempted", "lane", where="attempted_at IS NOT NULL"),
        _partial_index("outbox_failing", "id", where="error IS NOT NULL"),
        # A worker may still hold the id of a deleted row, so ids are never reused.
        {"sqlite_autoincrement": True},
    )

    id: int | None = Field(default=None, primary_key=True, sa_type=_SERIAL)
    # The id of a request, a task or a run.
    about: str
    lane: str
    rank: int
    body: str = Field(sa_type=Text)
    not_before: float = Field(sa_type=Double)
    failures: int
    # Set while it is unknown whether a post reached Slack.
    attempted_at: float | None = Field(sa_type=Double)
    created_at: float = Field(sa_type=Double, sa_column_kwargs={"server_default": "0"})
    # Why the last attempt failed.
    error: str | None
    # Whose turn the delivery takes in its lane. It is empty for what no caller has caused.
    caller: str = Field(sa_column_kwargs={"server_default": ""})


class UndeliveredRow(SQLModel, table=True):
    """Deliveries that were given up, until somebody sends them again."""

    __tablename__ = "undelivered"

    # The id that the delivery had in the outbox.
    id: int = Field(primary_key=True, sa_type=_SERIAL, sa_column_kwargs={"autoincrement": False})
    about: str
    lane: str
    body: str = Field(sa_type=Text)
    failures: int
    error: str
    created_at: float = Field(sa_type=Double)
    given_up_at: float = Field(sa_type=Double)


class LeaseRow(SQLModel, table=True):
    __tablename__ = "leases"

    name: str = Field(primary_key=True)
    holder: str


class ReloadRow(SQLModel, table=True):
    """One server's part in a reload of the config. `storage.cluster.reloads` explains the columns."""

    __tablename__ = "reloads"

    number: int = Field(primary_key=True)
    replica: str = Field(primary_key=True)
    surface: str
    state: str
    place: str
    previous_version: str
    version: str
    notes: str


class TurnRow(SQLModel, table=True):
    """A reservation of `calls` calls against one of Slack's rate limits, which lasts until `until`."""

    __tablename__ = "turns"
    __table_args__ = (Index("turns_by_name", "name"),)

    id: int | None = Field(default=None, primary_key=True, sa_type=_SERIAL)
    name: str
    until: float = Field(sa_type=Double)
    calls: int


class TaskRow(SQLModel, table=True):
    """`state` is the whole of `engine.tasks.model.Task`."""

    __tablename__ = "tasks"
    __table_args__ = (
        Index("tasks_by_key", "caller", "key", "id"),
        Index("tasks_by_card", "channel", "ts"),
        _partial_index("tasks_by_parent", "parent", where="parent IS NOT NULL"),
        _partial_index("tasks_running", "id", where="ended_at IS NULL"),
        _partial_index("tasks_ended", "policy", "ended_at", where="ended_at IS NOT NULL"),
        _partial_index("tasks_due", "due_at", where="due_at IS NOT NULL"),
    )

    id: str = Field(primary_key=True)
    caller: str
    key: str | None
    policy: str = Field(sa_column_kwargs={"server_default": "default"})
    parent: str | None
    channel: str | None
    ts: str | None
    due_at: float | None = Field(sa_type=Double)
    ended_at: float | None = Field(sa_type=Double)
    chain_length: int
    chain_head: str
    state: str = Field(sa_type=Text)


class CheckpointRow(SQLModel, table=True):
    __tablename__ = "checkpoints"
    __table_args__ = (Index("checkpoints_by_task", "task_id", "number"),)

    id: str = Field(primary_key=True)
    task_id: str = Field(foreign_key="tasks.id")
    number: int
    type: str
    name: str
    at: float = Field(sa_type=Double)
    state: str = Field(sa_type=Text)


class SummaryRow(SQLModel, table=True):
    """The summary message that is posted in a channel while it has a backlog of cards."""

    __tablename__ = "summaries"

    target: str = Field(primary_key=True)
    channel: str
    # Null until Slack has confirmed the post, which is then never repeated.
    ts: str | None


class EventRow(SQLModel, table=True):
    __tablename__ = "events"
    __table_args__ = (
        UniqueConstraint("chain", "seq", name="events_by_chain"),
        Index("events_by_seal", "seal", "id"),
    )

    id: int | None = Field(default=None, primary_key=True, sa_type=_SERIAL)
    chain: str
    seq: int
    at: float = Field(sa_type=Double)
    type: str
    payload: str | None = Field(sa_type=Text)
    payload_hash: str
    hash: str
    seal: int | None


class SealRow(SQLModel, table=True):
    __tablename__ = "seals"

    number: int = Field(primary_key=True, sa_column_kwargs={"autoincrement": False})
    at: float = Field(sa_type=Double)
    hash: str


class ReportRow(SQLModel, table=True):
    """A request's entry in the audit report. The migration adds `report_index`, a text index on `terms`."""

    __tablename__ = "report_rows"
    __table_args__ = (
        UniqueConstraint("request_id", name="report_rows_by_request"),
        Index("report_rows_by_time", "block", "dated_at", "number"),
    )

    number: int = Field(primary_key=True, sa_type=_SERIAL, sa_column_kwargs={"autoincrement": False})
    # See `storage.report.text_index`.
    block: int
    request_id: str
    # When it ended, or when it was asked if it is open.
    dated_at: float = Field(sa_type=Double)
    # The request's, when the entry was made.
    chain_length: int
    # Separated by spaces.
    terms: str = Field(sa_type=Text)
    # The whole of `storage.report.entries.Entry`.
    entry: str = Field(sa_type=Text)


class PersonRow(SQLModel, table=True):
    """Somebody who is in the audit report."""

    __tablename__ = "people"
    __table_args__ = (_partial_index("people_wanted", "wanted_at", where="wanted_at IS NOT NULL"),)

    id: str = Field(primary_key=True)
    # Each name and email that they have had, as JSON, and the words in those.
    names: str = Field(sa_type=Text)
    words: str = Field(sa_type=Text)
    # When they last acted, if Slack has not been asked about them since.
    wanted_at: float | None = Field(sa_type=Double)
    checked_at: float = Field(sa_type=Double)


class ConfigVersionRow(SQLModel, table=True):
    """A version of the config came into force."""

    __tablename__ = "config_versions"

    number: int = Field(primary_key=True, sa_column_kwargs={"autoincrement": False})
    version: str
    at: float = Field(sa_type=Double)
    text: str = Field(sa_type=Text)


class TokenRow(SQLModel, table=True):
    __tablename__ = "tokens"

    hash: str = Field(primary_key=True)
    name: str
    person: str | None
    # Separated by spaces; null lets a person's token reach every policy.
    policies: str | None
    requested_by: str | None
    created_at: float = Field(sa_type=Double)
    expires_at: float | None = Field(sa_type=Double)
    revoked_at: float | None = Field(sa_type=Double)
    # The policies whose approvals it redeems, separated by spaces. Such a token can do nothing else.
    redeems: str | None


class LoginRow(SQLModel, table=True):
    """A sign-in link, or a browser's session. Only a hash of its secret is stored."""

    __tablename__ = "logins"

    hash: str = Field(primary_key=True)
    kind: str
    person: str
    # The hash of the API token that the person signed in with, if any.
    token: str | None
    expires_at: float = Field(sa_type=Double)


class SlackAccountRow(SQLModel, table=True):
    """A full member of the workspace, as Slack last described them."""

    __tablename__ = "slack_accounts"

    id: str = Field(primary_key=True)
    team: str
    # Only if the config names the person by it.
    email: str | None = None
    first_name: str
    checked_at: float = Field(sa_type=Double)


class MarkRow(SQLModel, table=True):
    """Named timestamps that must survive a restart."""

    __tablename__ = "marks"

    name: str = Field(primary_key=True)
    at: float = Field(sa_type=Double)


metadata = SQLModel.metadata


def table_of(model: type[SQLModel]) -> Table:
    return metadata.tables[str(model.__tablename__)]

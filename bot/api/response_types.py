"""What the API answers. Mypy holds the views to these, and `/openapi.json` is made from them."""

from typing import Annotated, Any, Literal, NotRequired

from pydantic import Field
from typing_extensions import TypedDict  # Pydantic cannot read typing's before Python 3.12.

from engine.config.task_limits import Limits
from engine.content.forms import FieldType, Scalar
from engine.requests.questions.model import QuestionStatus
from engine.tasks.model import Advice, CheckpointType
from hitl.shared.constants import Status

FILTERS = ("open", "all", *(status.value for status in Status))
Json = dict[str, Any]
Time = Annotated[str, Field(json_schema_extra={"format": "date-time"})]


class Fault(TypedDict):
    code: str
    message: str


class ErrorView(TypedDict):
    error: Fault
    request: NotRequired[Annotated[Json, Field(description="From a claim that waited and got no approval.")]]


class Health(TypedDict):
    ok: bool


class FieldView(TypedDict):
    name: str
    label: str
    type: FieldType
    required: bool
    choices: NotRequired[list[Scalar]]


class OptionView(TypedDict):
    id: str
    label: str
    needs_text: bool
    description: NotRequired[str]
    pros: NotRequired[list[str]]
    cons: NotRequired[list[str]]
    recommended: NotRequired[bool]
    form: NotRequired[list[FieldView]]


class AttachmentView(TypedDict):
    """`size` and `sha256` are those of the stored file. A text is stored masked, in UTF-8."""

    name: str
    type: str
    size: int
    sha256: str
    masked: Annotated[int, Field(description="How many secrets were masked.")]
    sent_sha256: NotRequired[Annotated[str, Field(description="Of the file as sent; only for its caller.")]]


class UploadView(AttachmentView):
    id: str


class LinkView(TypedDict):
    label: str
    url: str


class FeedbackView(TypedDict):
    by: str
    text: str


class QuestionView(TypedDict):
    number: int
    by: str
    text: str
    asked_at: Time
    to: Literal["caller", "colleagues"]
    status: Annotated[QuestionStatus | None, Field(description="Null for a question to colleagues.")]
    answer: str | None


class ResultView(TypedDict):
    ok: bool
    text: str


class AnnotationView(TypedDict):
    label: str
    text: str


class Decider(TypedDict):
    type: Literal["user", "system"]
    id: str


class VoteView(TypedDict):
    by: str
    at: Time | None
    stage: str | None
    note: str | None


NeedView = TypedDict("NeedView", {"from": tuple[str, ...], "count": int})


class StageView(TypedDict):
    name: str
    status: Literal["complete", "open", "not_opened", "incomplete"]
    opened_at: Time | None
    needs: Annotated[list[NeedView], Field(description="An empty `from` stands for any approver.")]
    votes: list[str]


class MaskableFields(TypedDict):
    """The part of a request that may hold secrets."""

    title: str
    reason: str
    details: str
    tool: str | None
    args: Annotated[Json, Field(description="As edited.")]
    facts: Json
    triggers: Annotated[dict[str, str], Field(description="Each that fired, with its reason.")]
    options: list[OptionView]
    answer: Annotated[Any, Field(description="With `answered`: the form's values, or else the words.")]
    links: list[LinkView]
    comment: str | None
    feedback: list[FeedbackView]
    vote_records: list[VoteView]
    questions: list[QuestionView]
    result: ResultView | None


class Private(TypedDict, total=False):
    key: str | None
    metadata: Json


class RequestView(MaskableFields, Private):
    """A person's token gets secrets masked, and neither `key` nor `metadata`."""

    id: str
    kind: str
    status: Status
    approval: Literal["usable", "spent", "lapsed"] | None
    choice: str | None
    decided_by: Decider | None
    source: Annotated[str | None, Field(description="What ended it, such as person or rule:NAME.")]
    rule: Annotated[str | None, Field(description="The rule that decided it, or sent it to people.")]
    digest: str
    attachments: list[AttachmentView]
    takes_questions: bool
    editable: tuple[str, ...]
    edited_by: tuple[str, ...]
    details_format: str
    details_summary: Annotated[
        list[AnnotationView], Field(description="What the server reads from a plan or a diff, for people.")
    ]
    annotations: Annotated[
        list[AnnotationView], Field(description="Lines for people, such as what was edited.")
    ]
    masked: Annotated[int, Field(description="How many secrets are masked in this response.")]
    assignees: tuple[str, ...]
    notice: Annotated[str | None, Field(description="Set when this is an earlier rejection of the action.")]
    votes: tuple[str, ...]
    caller: str
    on_behalf_of: Annotated[
        dict[str, str], Field(description="By stand-in who decided, the person they did it for.")
    ]
    handed_to: str | None
    policy: str
    requested_by: str | None
    revises: str | None
    workflow_id: str | None
    packet_id: str | None
    quorum: int
    stage: Annotated[str | None, Field(description="The stage that is open, or was when it ended.")]
    stages: Annotated[list[StageView], Field(description="Empty unless its policy has stages.")]
    task_id: str | None
    created_at: Time
    deadline: Annotated[Time | None, Field(description="When it next ends or pauses by itself.")]
    expires_at: Annotated[Time | None, Field(description="The caller's own timeout.")]
    decided_at: Time | None
    valid_until: Time | None
    claimed_at: Time | None
    redeemed_by: Annotated[str | None, Field(description="The service that spent the approval.")]


class RedemptionView(TypedDict):
    """Who approved what, and under which policy. It holds nothing else of the request."""

    id: str
    status: Literal["approved"]
    tool: str
    args: Json
    source: Annotated[str, Field(description="person, rule:NAME or grant:ID.")]
    rule: Annotated[str | None, Field(description="The rule that allowed it, or sent it to people.")]
    decided_by: Decider
    votes: Annotated[tuple[str, ...], Field(description="Everybody who approved.")]
    on_behalf_of: Annotated[
        dict[str, str], Field(description="By stand-in who decided, the person they did it for.")
    ]
    granted_by: Annotated[tuple[str, ...], Field(description="The people whose grants allowed it.")]
    edited_by: tuple[str, ...]
    policy: Annotated[str, Field(description="The policy under which it was approved.")]
    named_policy: Annotated[str, Field(description="The policy that the caller named.")]
    caller: str
    decided_at: Time
    claimed_at: Time
    redeemed_by: str


class RequestPage(TypedDict):
    items: list[RequestView]
    next: Annotated[str | None, Field(description="The next page's cursor. Only null is the end.")]


class CheckView(TypedDict):
    triggers: list[str]
    request: Annotated[RequestView | None, Field(description="Null when the check passed.")]


class AuditRecord(TypedDict):
    """Each type of record has more fields of its own."""

    id: int
    timestamp: Time
    type: str
    request_id: str | None
    task_id: str | None
    chain: str
    seq: int
    payload_hash: str
    hash: str


class AuditRecords(TypedDict):
    items: list[AuditRecord]


class CheckpointView(TypedDict):
    id: str
    type: CheckpointType
    name: str
    created_at: Time


class CheckpointWithState(CheckpointView):
    state: Json


class Checkpoints(TypedDict):
    items: list[CheckpointView]


class WaitingInstruction(TypedDict):
    action: str
    text: str
    by: str
    number: int


class InstructionView(WaitingInstruction):
    request: Annotated[str | None, Field(description="The request under whose card it was given.")]
    checkpoint: Annotated[CheckpointWithState | None, Field(description="The state to return to.")]


class TaskView(TypedDict):
    id: str
    title: str
    status: str
    caller: str
    policy: str
    parent: str | None
    attempt: int
    iteration: int
    cost: float
    in_scope_paths: tuple[str, ...] | None
    open_requests: tuple[str, ...]
    key: str | None
    blocked: Annotated[bool, Field(description="While true, wait and then poll.")]
    delay: Annotated[
        str | None, Field(description="In words, what must happen before it takes instructions.")
    ]
    incomplete: Annotated[bool, Field(description="It finished with some of its work undone.")]
    phase: str | None
    elapsed: float
    limits: Limits
    last_checkpoint: str | None
    waiting_instructions: list[WaitingInstruction]
    created_at: Time
    ended_at: Time | None


class StartedTask(TaskView):
    resumed: bool
    checkpoint: CheckpointWithState | None
    stop: InstructionView | None


class TaskPage(TypedDict):
    items: list[TaskView]
    next: str | None


class TaskReply(TypedDict):
    advice: Advice
    request: RequestView | None
    instructions: list[InstructionView]
    task: TaskView

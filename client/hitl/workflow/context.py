"""What the supervisor and the workers of one run share."""

from dataclasses import dataclass

from hitl.tasks import AsyncTask
from hitl.workflow.anomalies import Anomalies
from hitl.workflow.definition import Workflow
from hitl.workflow.journal import Journal
from hitl.workflow.pending_feedback import PendingFeedback
from hitl.workflow.questions import Questions
from hitl.workflow.reaper import Reaper
from hitl.workflow.slots import Slots


@dataclass(frozen=True)
class Options:
    jobs: int
    policy: str | None
    max_iterations: int | None
    max_duration: str | None
    stuck_threshold: int | None
    no_escalation: bool | None


@dataclass(frozen=True)
class Context:
    workflow: Workflow
    options: Options
    journal: Journal
    task: AsyncTask
    slots: Slots
    questions: Questions
    anomalies: Anomalies
    reaper: Reaper
    pending_feedback: PendingFeedback

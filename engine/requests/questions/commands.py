"""What can happen to a request's questions."""

from dataclasses import dataclass

from engine.permissions import Actor


@dataclass(frozen=True)
class AskQuestion:
    actor: Actor
    text: str


@dataclass(frozen=True)
class ConsiderAsking:
    """A person asked for the form in which to write a question."""

    actor: Actor


@dataclass(frozen=True)
class AnswerQuestion:
    actor: Actor
    number: int
    # None says that the caller has no answer.
    text: str | None


@dataclass(frozen=True)
class ChooseAddressee:
    """The author of a reply says whether it asks colleagues or requests changes."""

    actor: Actor
    number: int
    requests_changes: bool


@dataclass(frozen=True)
class QuestionOverdue:
    number: int


QuestionCommand = AskQuestion | ConsiderAsking | AnswerQuestion | ChooseAddressee | QuestionOverdue

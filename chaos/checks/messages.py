"""A person's words reach the caller's code, or that person is told that they did not."""

from collections.abc import Iterator

from chaos.history import Act, Case, History, Tree

# A notice that only promises delivery does not excuse a message that never arrived.
_DID_NOT_ARRIVE = (
    "did not reach",
    "did not count",
    "may not see",
    "without picking up",
    "without confirming",
)


def replies_to_a_request_arrive(case: Case, history: History) -> Iterator[str]:
    # A bare "lgtm" has no words for the caller.
    replies = [act for act in case.acts if act.way == "reply" and act.choice == "modify"]
    return _vanished(replies, [words for wait in case.waits for words in wait.words], history)


def replies_to_a_task_arrive(tree: Tree, history: History) -> Iterator[str]:
    return _vanished(tree.replies, tree.words, history)


def _vanished(replies: list[Act], received: list[str], history: History) -> Iterator[str]:
    for act in replies:
        if act.ts and act.text not in received and not _was_told(act, act.ts, history):
            yield f"{act.who}'s reply ({act.result}) never reached the caller, and they were not told"


def _was_told(act: Act, ts: str, history: History) -> bool:
    """In the reply's thread, or by a DM that links to the reply."""
    return any(
        notice.at > act.sent_at
        and (notice.thread == act.thread or ts.replace(".", "") in notice.text)
        and any(words in notice.text for words in _DID_NOT_ARRIVE)
        for notice in history.notices.get(act.who, ())
    )

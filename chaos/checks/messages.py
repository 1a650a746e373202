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
        if act.ts and act.text not in received and not was_told(act, _DID_NOT_ARRIVE, history):
            yield f"{act.who}'s reply ({act.result}) never reached the caller, and they were not told"


def was_told(act: Act, phrases: tuple[str, ...], history: History) -> bool:
    """Whether a reply's author was told one of them, in its thread or by a DM that links to it."""
    return any(
        notice.at > act.sent_at
        and (notice.thread == act.thread or (act.ts and act.ts.replace(".", "") in notice.text))
        and any(words in notice.text for words in phrases)
        for notice in history.notices.get(act.who, ())
    )

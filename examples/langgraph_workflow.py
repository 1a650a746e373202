"""A LangGraph workflow that pauses for a person. Stop it while it waits, and it takes up the same card.

It needs HITL_URL, HITL_TOKEN, the `langchain` extra and langgraph-checkpoint-sqlite. It keeps its state in
refunds.db, in the current folder; delete that to start afresh.
"""

from typing import TypedDict

import langsmith
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph

from hitl.adapters.langgraph import GraphApprovals

approvals = GraphApprovals(editable=["amount"])


class Refund(TypedDict):
    order: str
    amount: int
    outcome: str


def refund(state: Refund) -> dict[str, str]:
    verdict = approvals.ask("refund", {"order": state["order"], "amount": state["amount"]})
    if not verdict:
        return {"outcome": verdict.message}
    return {"outcome": f"Refunded {verdict.args['amount']} for order {verdict.args['order']}."}


def main() -> None:
    langsmith.configure(enabled=False)
    config: RunnableConfig = {"configurable": {"thread_id": "order-42"}}
    with SqliteSaver.from_conn_string("refunds.db") as saver:
        graph = StateGraph(Refund).add_node(refund).add_edge(START, "refund").compile(saver)
        # Giving the input again would start a new run, with a new card.
        input = None if graph.get_state(config).values else {"order": "42", "amount": 80}
        print(approvals.run(graph, input, config).value["outcome"])


if __name__ == "__main__":
    main()

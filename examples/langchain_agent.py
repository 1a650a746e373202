"""A LangChain agent whose refund waits for a person. Its model is scripted, so it needs no API key.

It needs HITL_URL, HITL_TOKEN and the `langchain` extra.
"""

from typing import Any, Self

import langsmith
from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage

from hitl.adapters.langchain import ApprovalMiddleware


class ScriptedModel(GenericFakeChatModel):
    def bind_tools(self, *_: Any, **__: Any) -> Self:
        return self


def refund(order: str, amount: int) -> str:
    """Pays a customer back."""
    return f"Refunded {amount} for order {order}."


def main() -> None:
    langsmith.configure(enabled=False)
    call = {"name": "refund", "args": {"order": "42", "amount": 80}, "id": "call-1"}
    model = ScriptedModel(messages=iter([AIMessage("", tool_calls=[call]), AIMessage("Done.")]))
    agent = create_agent(model, [refund], middleware=[ApprovalMiddleware(editable=["amount"])])
    messages = agent.invoke({"messages": [{"role": "user", "content": "Refund order 42."}]})["messages"]
    print(messages[-2].content)


if __name__ == "__main__":
    main()

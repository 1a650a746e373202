"""An OpenAI Agents SDK agent whose refund waits for a person. Its model is scripted, so it needs no API key.

It needs HITL_URL, HITL_TOKEN and the `openai-agents` extra.
"""

import asyncio

from agents import Agent, Runner, ToolCallOutputItem, function_tool, set_tracing_disabled
from agents.testing import ScriptedModel, assistant_message, function_call

from hitl.adapters.openai_agents import gate_agent


@function_tool
def refund(order: str, amount: int) -> str:
    """Pays a customer back."""
    return f"Refunded {amount} for order {order}."


async def main() -> None:
    set_tracing_disabled(True)
    call = function_call("refund", {"order": "42", "amount": 80}, call_id="call-1")
    agent = Agent("Support", model=ScriptedModel([[call], [assistant_message("Done.")]]), tools=[refund])
    result = await Runner.run(gate_agent(agent, editable=["amount"]), "Refund order 42.")
    print(*(item.output for item in result.new_items if isinstance(item, ToolCallOutputItem)))


if __name__ == "__main__":
    asyncio.run(main())

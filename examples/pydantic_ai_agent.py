"""A Pydantic AI agent whose refund waits for a person. Its test model needs no API key.

It needs HITL_URL, HITL_TOKEN and the `pydantic-ai` extra.
"""

import asyncio

from pydantic_ai import Agent
from pydantic_ai.models.test import TestModel

from hitl.adapters.pydantic_ai import ApprovalCapability


def refund(order: str = "42", amount: int = 80) -> str:
    """Pays a customer back."""
    return f"Refunded {amount} for order {order}."


async def main() -> None:
    Agent.instrument_all(False)
    # The test model calls each tool once, and then repeats what it was told.
    agent = Agent(TestModel(), tools=[refund], capabilities=[ApprovalCapability(editable=["amount"])])
    print((await agent.run("Refund order 42.")).output)


if __name__ == "__main__":
    asyncio.run(main())

"""A pretend release agent. It asks before it acts, and revises its plan when told to.

It needs HITL_URL, and a HITL_TOKEN for the policies `default` and `urgent`. `hitl demo` runs it.
"""

import re
from typing import Any

import hitl


def deploy(client: hitl.Client) -> None:
    plan: dict[str, Any] = {"service": "checkout", "version": "2.4.0", "rollout_percent": 100}
    previous = None
    while True:
        print(f"Asking to deploy to {plan['rollout_percent']}% of traffic...")
        decision = client.ask(
            "Deploy checkout 2.4.0 to production?",
            reason="It changes how payments are retried.",
            details="412 tests pass. Staging has run it for 2 hours with no errors.",
            args=plan,
            links={"Review task": "https://example.com/tasks/42", "View logs": "https://example.com/logs/42"},
            revises=previous,
        )
        if decision.status != hitl.Status.CHANGES_REQUESTED:
            break
        print(f"Revising the plan: {decision.comment}")
        plan, previous = revised(plan, decision.comment or ""), decision.id

    if decision:
        print(f"Approved. Deploying to {decision.args['rollout_percent']}% of traffic.")
        client.result(decision.id, f"2.4.0 serves {decision.args['rollout_percent']}% of traffic.")
    else:
        print(f"Not deploying: {decision}")


def revised(plan: dict[str, Any], feedback: str) -> dict[str, Any]:
    """A real agent would give the feedback to its model."""
    percent = re.search(r"\b(\d{1,2}) ?%", feedback)
    return plan | ({"rollout_percent": int(percent[1])} if percent else {"also": feedback})


@hitl.gate("Drop the table {table}?", policy="urgent", reason="This cannot be undone.")
def drop_table(table: str, rows: int) -> None:
    print(f"Approved. Dropped {table} and its {rows:,} rows.")


if __name__ == "__main__":
    with hitl.Client() as client:
        deploy(client)
    print("Asking to drop an old table. If nobody answers, this goes to the team lead...")
    try:
        drop_table("payment_retries_old", rows=18_204)
    except hitl.NotApproved as refusal:
        print(f"Keeping the table: {refusal}")
    print("Done.")

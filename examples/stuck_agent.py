"""A pretend coding agent that keeps hitting one error until a person tells it something.

It needs HITL_URL, and a HITL_TOKEN for the policy `agents`. `hitl demo` runs it.
"""

import os
import time

import hitl

TESTS = 12
SPEED = float(os.environ.get("DEMO_SPEED", "1"))


def work(task: hitl.Task) -> None:
    passing, helped = 9, False
    while passing < TESTS:
        time.sleep(0.7 / SPEED)  # The model is thinking.
        passing += helped
        error = None if helped else f"webhook.py:{40 + passing}: InvalidSignature"
        print(f"{passing} of {TESTS} tests pass" + (f" ({error})" if error else ""))
        task.state["passing"] = passing
        # This waits while a person is asked, or while the task is paused.
        step = task.report(error=error, cost=0.35, tests_passing=passing, phase="implementation")
        for instruction in step.instructions:
            print(f"Got {instruction.action} from {instruction.by}. {instruction.text}".strip())
            if instruction.action == "accept_partial":
                return
            helped |= instruction.action in ("guidance", "different_approach", "redirect", "feedback")


if __name__ == "__main__":
    try:
        with hitl.task("Verify webhook signatures", policy="agents", budget=5) as task:
            work(task)
        print("The webhook task is finished.")
    except hitl.Aborted as stop:
        print(f"Stopping: {stop}")

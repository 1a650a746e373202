"""Asks one question of each kind, and prints the answers as they come.

It needs HITL_URL, and a HITL_TOKEN for the policies `tour`, `pair` and `staged`. `hitl demo` runs it.
"""

import asyncio
import os

import hitl
from hitl import Fields

SPEED = float(os.environ.get("DEMO_SPEED", "1"))
TOUR: dict[str, Fields] = {
    "Refund order 42?": {
        "policy": "pair",
        "reason": "Refunds over 50 need two people.",
        "args": {"order": "42", "amount": 80.0, "notify": True},
        "editable": ["amount", "notify"],
    },
    "Sign the storage contract?": {
        "policy": "staged",
        "reason": "Contracts go through review, and then finance.",
        "args": {"vendor": "Coldline", "per_year": 48000},
    },
    "Clean up the billing schema?": {
        "kind": "checkpoint",
        "facts": {"confidence": 0.6, "commands": ["psql -c 'DROP TABLE invoices_old'"]},
    },
    "Payment gateway integration": {
        "kind": "spec_review",
        "facts": {
            "scope": ["Charge through the gateway's API", "Handle its webhooks"],
            "estimated_time": 2700,
            "estimated_cost": 0.5,
            "files": "8 new, 3 changed",
        },
    },
    "How should payment state be kept?": {
        "options": [
            {"label": "Local, synced", "pros": ["Works offline"], "cons": ["Can drift"], "recommended": True},
            {"label": "WebSocket", "pros": ["Always in step"], "cons": ["More to run"]},
            {"label": "Polling", "pros": ["Simplest"], "cons": ["Slow"]},
        ]
    },
    "When and where should the launch be?": {
        "schema": {
            "properties": {
                "day": {"type": "string", "format": "date", "title": "Day"},
                "region": {"enum": ["eu", "us"], "title": "Region"},
                "seats": {"type": "integer", "minimum": 1, "default": 50, "title": "Seats"},
                "announce": {"type": "boolean", "title": "Announce it?"},
            },
            "required": ["day", "region"],
        }
    },
    "The payment tests fail": {
        "kind": "validation_failure",
        "facts": {
            "failing_tests": ["test_charge: expected completed, got pending", "test_webhook: no signature"],
            "coverage": 72,
            "required_coverage": 80,
        },
    },
    "The auth middleware did not verify": {
        "kind": "anomaly",
        "facts": {
            "task": "auth-middleware",
            "phase": "verify",
            "what_happened": "The agent reported success, but req.user is undefined.",
            "assessment": "The middleware was written and never registered.",
            "classification": "systematic",
        },
    },
    "Two tasks failed in one batch": {
        "kind": "anomaly",
        "facts": {
            "anomalies": [
                {"task": "fetch-rates", "what_happened": "Timed out", "classification": "transient"},
                {"task": "import-ledger", "what_happened": "No credentials", "classification": "blocking"},
            ]
        },
    },
    "The migration is near its budget": {
        "kind": "cost",
        "facts": {"spent": 8.5, "limit": 10, "estimate": 11.5},
    },
    "The same error three times": {
        "kind": "stuck",
        "facts": {
            "errors": [f"payment.py:{line}: None is not a str" for line in (42, 42, 44)],
            "similarity": 0.97,
        },
    },
    "OAuth is taking longer than planned": {
        "kind": "duration",
        "facts": {
            "elapsed": 1920,
            "expected": 1800,
            "phases": {"specification": "done", "implementation": "75%", "validation": "not started"},
        },
    },
    "The webhook handler needs help": {
        "kind": "escalation",
        "reason": "No progress for 5 iterations.",
        "facts": {
            "iteration": 8,
            "max_iterations": 10,
            "cost": 3.5,
            "timeline": ["1-3: built the endpoint", "4-8: stuck on the signature"],
            "errors": ["InvalidSignature (5 times)"],
            "attempts": ["Another algorithm", "The raw payload"],
            "done": ["Parsing", "Routing"],
            "not_done": ["Checking the signature"],
        },
    },
    "The review loop is not converging": {
        "kind": "deadlock",
        "facts": {"history": ["1: too long", "2: now too short", "3: too long again"]},
    },
}


async def ask(client: hitl.AsyncClient, title: str, fields: Fields, delay: float) -> None:
    await asyncio.sleep(delay / SPEED)
    asking = client.check if fields.get("kind") == "checkpoint" else client.ask
    fields.setdefault("policy", "tour")
    decision = await asking(title, **fields)
    if decision and decision.args:
        print(f"{title} {decision}, with {decision.args}")
    else:
        print(f"{title} {decision}".replace("\n", ", "))


async def main() -> None:
    print(f"Asking {len(TOUR)} questions. Each answer is printed here.")
    async with hitl.AsyncClient() as client:
        # A channel takes one card a second; faster than that, a summary would stand in for them.
        await asyncio.gather(*(ask(client, *each, delay=number) for number, each in enumerate(TOUR.items())))


if __name__ == "__main__":
    asyncio.run(main())

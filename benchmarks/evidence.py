"""Each format of details, small and large, on every surface that shows it."""

import asyncio
import time
from collections.abc import AsyncIterator
from functools import partial

import hitl
from benchmarks.measures import median_ms
from benchmarks.rig import APPROVER, Rig, channel_of, policy_of, rig
from benchmarks.screens import as_the_approver

_RESOURCE = """\
  # terraform_data.orders_database["shard-{0}"] will be destroyed
  # (because key ["shard-{0}"] is not in for_each map)
  - resource "terraform_data" "orders_database" {{
      - id     = "33e3f6b2-3c9b-f425-29dc-{0:012}" -> null
      - input  = {{
          - instance_class = "db.r6g.2xlarge"
          - region         = "eu-central-1"
        }} -> null
    }}

"""
_FILE = """\
diff --git a/services/orders/m{0}.py b/services/orders/m{0}.py
--- a/services/orders/m{0}.py
+++ b/services/orders/m{0}.py
@@ -1,5 +1,5 @@
 def refund(order: Order, amount: int) -> Receipt:
     check_balance(order.account)
-    return bank.refund(order.id, amount)
+    return bank.refund(order.id, amount, key=order.refund_key)
     log_refund(order)
 # Refunds are reconciled every night.
"""
_SECTION = """\
## Step {0}

Move **shard {0}** to `eu-3`, as [the runbook](https://example.com/runbook) says.

- Stop the *writers*
- Copy the tables

| Table | Rows |
|---|---|
| orders | {0} |
"""
# Each format's text repeats one of these, which have ten lines each.
_PARTS = {"terraform": _RESOURCE, "diff": _FILE, "markdown": _SECTION}
_CASES = (
    ("terraform", 500),
    ("terraform", 5000),
    ("terraform", 50_000),
    ("diff", 500),
    ("diff", 50_000),
    ("markdown", 250),
    ("markdown", 2500),
)


def _details(format: str, lines: int) -> str:
    text = "".join(map(_PARTS[format].format, range(lines // 10)))
    if format != "terraform":
        return text
    summary = f"Plan: 0 to add, 0 to change, {lines // 10} to destroy."
    return f"Terraform will perform the following actions:\n\n{text}{summary}\n"


async def table() -> AsyncIterator[str]:
    yield "| Details | `create` | To the card | Opened from it | Dashboard | Another caller's slowest call |"
    yield "|---|---|---|---|---|---|"
    async with (
        rig() as ready,
        hitl.AsyncClient(ready.url, ready.caller_token) as client,
        as_the_approver(ready) as browse,
    ):
        # The first of each format also loads code.
        for format in _PARTS:
            await client.create(
                "Go?", policy=policy_of(0), details=_details(format, 10), details_format=format
            )
        await ready.slack.until(lambda: len(ready.slack.messages(channel_of(0))) == len(_PARTS), 20)
        other = (await client.create("Other?", policy=policy_of(0))).id
        await browse(f"/requests/{other}")
        for lane, (format, lines) in enumerate(_CASES, 1):
            text, waits = _details(format, lines), list[float]()
            reading = asyncio.create_task(_read_again_and_again(client, other, waits))
            started = time.perf_counter()
            made = await client.create("Go?", policy=policy_of(lane), details=text, details_format=format)
            created = time.perf_counter() - started
            (card,) = await ready.slack.until(partial(ready.slack.messages, channel_of(lane)), 60)
            posted = time.perf_counter() - started
            if format == "terraform" and f"{lines // 10:,} to destroy" not in card.visible_text:
                raise RuntimeError("the plan's counts are not on the card")
            opened = await median_ms(partial(_open, ready, lane), 5)
            page = await median_ms(partial(browse, f"/requests/{made.id}"), 5)
            reading.cancel()
            figures = " | ".join(
                f"{ms:,.0f}" for ms in (created * 1000, posted * 1000, opened, page, max(waits))
            )
            yield f"| `{format}`, {lines:,} lines, {len(text) // 1000:,} kB | {figures} |"


async def _read_again_and_again(client: hitl.AsyncClient, id: str, waits: list[float]) -> None:
    while True:
        waits.append(await median_ms(partial(client.get, id), 1))
        await asyncio.sleep(0.01)


async def _open(ready: Rig, lane: int) -> None:
    slack = ready.slack
    await slack.click(APPROVER, slack.messages(channel_of(lane))[0], "Approve")
    await slack.until(lambda: (modal := slack.modal(APPROVER)) and "orders" in modal.visible_text)
    await slack.close_modal(APPROVER)

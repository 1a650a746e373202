"""What reaches the upstream, and what the host is told."""

import asyncio
import json
from contextlib import nullcontext

import pytest

from hitl.adapters.mcp.proxy.options import Command, Options, Url
from tests.client.adapters.mcp_proxy.support import RULES, calls, proxied, received, said
from tests.support.world import ANA

PAY = {"amount": 5}
FILLED = {"amount": 5, "currency": "EUR"}


async def started(host, tool, args=None, until=None):
    """A call in progress, once it has reported progress: any, or a step that ends in `until`."""
    heard, numbers = asyncio.Event(), []

    async def on_progress(progress, total, message):
        numbers.append(progress)
        if until in (None, progress % 1):
            heard.set()

    call = asyncio.create_task(host.call_tool(tool, args or {}, progress_callback=on_progress))
    await asyncio.wait_for(heard.wait(), 20)
    assert numbers == sorted(set(numbers))
    return call


async def cancel(call):
    call.cancel()
    await asyncio.wait([call])


async def test_rules_decide_at_once_and_nothing_else_gets_past_them(world, monkeypatch):
    from mcp import MCPError

    for name, value in {"HITL_URL": "x", "COPY": f"Bearer {world.token}", "BANK_KEY": "kept"}.items():
        monkeypatch.setenv(name, value)
    await world.start(rules=RULES)
    async with proxied(world, wait=0.01) as host:
        listed = [each.name for each in (await host.list_tools()).tools]
        assert "pay" in listed and "drop" not in listed
        both = await asyncio.gather(*(host.call_tool("balance", {}, meta={"as": "root"}) for _ in range(2)))
        assert [each.is_error for each in both] == [False, False]
        assert "denied by the rule no-drop: Never." in said(await host.call_tool("drop", {}))
        assert "Still pending" in said(await host.call_tool("Read", {"file_path": "notes.txt"}))
        assert "Still pending" in said(await host.call_tool("shell", {"command": "echo 'a & del b'"}))
        for args in ({"amount": "5"}, {"amount": 5, "to": "me"}):
            assert "The arguments are not valid" in said(await host.call_tool("pay", args))
        with pytest.raises(MCPError, match="Unknown tool: BALANCE"):
            await host.call_tool("BALANCE", {})
        await world.stop()
        down = await host.call_tool("balance", {})
        assert down.is_error and "unreachable" in said(down)
    assert [(each["name"], list(each["_meta"])) for each in received(world)] == [
        ("balance", ["progressToken"])
    ] * 2
    environment = json.loads((world.folder / "environment").read_text())
    assert environment["BANK_KEY"] == "kept" and not environment.keys() & {"HITL_URL", "COPY"}


async def test_the_upstream_gets_what_the_card_showed_with_defaults_and_edits(world):
    await world.start()
    async with proxied(world, editable=True) as host:
        call = await started(host, "pay", {"amount": 5, "memo": None, "notes": [{}]})
        card = await world.next_card()
        assert all(each in card.visible_text for each in ("Run pay on bank?", "EUR", "urgent"))
        ana, (request,) = world.as_person(ANA), await world.client.pending()
        await ana.edit(request.id, {"amount": 3})
        await ana.decide(request.id, "approve")
        assert 'The tool ran with {"amount": 3}' in said(await call)
        assert (await world.client.get(request.id)).request["result"] == {"ok": True, "text": "The tool ran."}

        call = await started(host, "pay", PAY)
        (request,) = await world.client.pending()
        await ana.edit(request.id, {"amount": 500})
        await ana.decide(request.id, "approve")
        assert "which the tool does not accept" in said(await call)
    assert calls(world, "pay") == [
        {"amount": 3, "currency": "EUR", "memo": None, "notes": [{"urgent": False}]}
    ]


async def test_identical_calls_share_one_card_and_only_one_succeeds_and_a_later_one_asks_again(world):
    await world.start()
    async with proxied(world) as host:
        waiting = [await started(host, "pay", args) for args in (PAY, FILLED)]
        await world.click(ANA, await world.next_card(), "Approve")
        older, newer = await asyncio.gather(*waiting)
        assert not newer.is_error and json.loads(said(newer)) == FILLED
        assert older.is_error and "the tool ran once" in said(older) and said(newer) in said(older)
        assert len(world.cards()) == 1
        later = await started(host, "pay", PAY)
        await world.answer(ANA, await world.next_card(2), "Reject", "Paid already")
        assert "A person rejected this call: Paid already" in said(await later)
    assert calls(world, "pay") == [FILLED]


async def test_two_proxies_that_wait_on_one_approval_make_one_call(world):
    await world.start()
    async with (
        world.replica() if world.on_postgres else nullcontext(world) as replica,
        proxied(world) as one,
        proxied(world, url=replica.url) as other,
    ):
        waiting = await asyncio.gather(*(started(host, "pay", PAY) for host in (one, other)))
        await world.click(ANA, await world.next_card(), "Approve")
        assert sorted(each.is_error for each in await asyncio.gather(*waiting)) == [False, True]
    assert calls(world, "pay") == [FILLED] and len(world.cards()) == 1


async def test_an_approval_for_staging_is_not_used_by_a_proxy_for_production(world, monkeypatch):
    async def pay(**environment):
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        async with proxied(world, wait=0.01) as host:
            return await host.call_tool("pay", PAY)

    await world.start()
    await pay(BANK="staging", CLAUDE_CODE_MESSAGING_SOCKET="1")
    await world.click(ANA, await world.next_card(), "Approve")
    assert "Still pending" in said(await pay(BANK="production")) and calls(world, "pay") == []
    assert not (await pay(BANK="staging", CLAUDE_CODE_MESSAGING_SOCKET="2")).is_error


def test_another_account_or_machine_is_another_upstream(monkeypatch):
    def identity(upstream, token="token"):
        return Options(upstream, None, "shop", None, 1, 1, token).identity

    test, live = (Url("http://127.0.0.1/mcp", {"authorization": key}) for key in ("test", "live"))
    assert len({identity(test), identity(live), identity(live, "another token")}) == 3
    here = identity(Command(("server",), {}))
    monkeypatch.setattr("socket.gethostname", lambda: "another machine")
    assert identity(Command(("server",), {})) != here


async def test_a_new_deny_rule_stops_a_retry_and_hosts_hear_that_the_list_has_changed(world, monkeypatch):
    monkeypatch.setattr("hitl.adapters.mcp.proxy.tool_list._CHECK_SECONDS", 0.05)
    await world.start(rules=RULES)
    async with proxied(world, wait=0.01) as host, host.listen(tools_list_changed=True) as changes:
        await host.list_tools()
        await host.call_tool("pay", PAY)
        await world.click(ANA, await world.next_card(), "Approve")
        await world.restart(rules=[{"name": "freeze", "tool": "pay", "then": "deny"}])
        assert "denied by the rule freeze" in said(await host.call_tool("pay", PAY))
        await asyncio.wait_for(anext(changes), 20)
        listed = [each.name for each in (await host.list_tools()).tools]
        assert "drop" in listed and "pay" not in listed
    assert calls(world, "pay") == []


async def test_an_answer_that_comes_while_the_host_is_away_waits_for_its_retry(world):
    await world.start()
    async with proxied(world, wait=0.01) as host:
        first, again = [await host.call_tool("pay", PAY) for _ in range(2)]
        assert first.is_error and "Still pending" in said(first) and said(again) == said(first)
        await world.answer(ANA, await world.next_card(), "Request changes", "Less")
        assert "changes requested: Less" in said(await host.call_tool("pay", PAY))
    async with proxied(world) as host:
        await cancel(await started(host, "pay", PAY))
        await world.click(ANA, await world.next_card(2), "Approve")
        assert calls(world, "pay") == []
        assert json.loads(said(await host.call_tool("pay", PAY))) == FILLED
    assert len(world.cards()) == 2


async def test_people_and_the_model_are_warned_of_a_run_that_gave_no_result(world):
    await world.start()
    async with proxied(world, wait=0.01) as host:
        await host.call_tool("pay", PAY)
        (first,) = await world.client.pending()
        await world.click(ANA, await world.next_card(), "Approve")
        assert await world.client.claim(first.id)  # As a proxy does just before it is killed.
        warning = f"The same call was started under {first.id}, and may have taken effect"
        again = said(await host.call_tool("pay", PAY))
        assert warning in again and "not run" not in again
        card = await world.next_card(2)
        assert warning in card.visible_text
        await world.click(ANA, card, "Approve")
        assert not (await host.call_tool("pay", PAY)).is_error
        assert "The tool was not run" in said(await host.call_tool("pay", PAY))


async def test_a_lapsed_approval_is_asked_for_again(world):
    await world.start()
    async with proxied(world, wait=0.01) as host:
        await host.call_tool("pay", PAY)
        await world.click(ANA, await world.next_card(), "Approve")
        await world.advance(86400)
        assert "Still pending" in said(await host.call_tool("pay", PAY))
        await world.next_card(2)
    assert calls(world, "pay") == []


async def test_a_result_that_outlasts_the_wait_is_kept_and_a_cancellation_reaches_the_upstream(
    world, monkeypatch
):
    monkeypatch.setattr("hitl.adapters.mcp.proxy.gate._MIN_RESULT_SECONDS", 0.3)
    await world.start(rules=RULES)
    async with proxied(world, wait=0.01) as host:
        await host.call_tool("slow", {})
        await world.click(ANA, await world.next_card(), "Approve")
        assert "Still running" in said(await (await started(host, "slow", until=0.5)))
        await host.call_tool("finish", {})
        assert said(await host.call_tool("slow", {})).startswith('"at last"')

        await host.call_tool("slow", {})
        await world.click(ANA, await world.next_card(2), "Approve")
        await cancel(await started(host, "slow", until=0.5))
        assert "cancelled. The tool may or may not" in said(await host.call_tool("slow", {}))
        assert "Cancelled while it ran" in (await world.next_card(2)).visible_text
        await host.call_tool("balance", {})
    assert (len(calls(world, "slow")), len(received(world, "notifications/cancelled"))) == (2, 1)


async def test_an_approval_does_not_follow_a_tool_whose_schema_has_changed(world):
    await world.start(rules=RULES)
    async with proxied(world) as host:
        await cancel(await started(host, "pay", {"amount": 1}))
        call = await started(host, "pay", PAY)
        await host.call_tool("change", {})
        await world.click(ANA, await world.next_card(2), "Approve")
        assert "changed or removed this tool" in said(await call)
        (old,) = await world.client.pending()
        await cancel(await started(host, "pay", {"amount": 1}))
        await world.next_card(3)
        assert await world.status(old.id) == "cancelled"
    assert calls(world, "pay") == []


async def test_an_upstream_that_dies_or_hangs_is_reported_and_no_call_is_sent_twice(world):
    await world.start(rules=[{"name": "all", "tool": "*", "then": "allow"}])
    async with proxied(world, upstream_timeout=0.5) as host:
        died = await host.call_tool("die", {})
        assert died.is_error and "exited or closed its connection" in said(died)
        assert not (await host.call_tool("balance", {})).is_error
        assert "did not answer for 0.5 s" in said(await host.call_tool("slow", {}))
    assert [each["name"] for each in received(world)] == ["die", "balance", "slow"]

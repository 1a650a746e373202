"""What a rule decides disturbs nobody, and can still be found."""

import logging

from storage import slack_threads
from tests.bot.notifications.receivers import MailServer
from tests.bot.notifications.test_email import AUTHORITY, OPS, settings_for
from tests.bot.observability.test_metrics import scrape
from tests.bot.web.visitor import signed_in
from tests.support.tasks import raw_task
from tests.support.world import ANA

RULES = [
    {"name": "reads", "tool": "read", "then": "allow"},
    {"name": "no-rm", "tool": "rm", "then": "deny"},
    {"name": "deploys", "tool": "deploy", "then": "ask"},
]


async def allow_and_deny(world, **fields):
    return [(await world.ask(f"Use {tool}", tool=tool, **fields))[0] for tool in ("read", "rm")]


async def test_webhooks_hear_of_them_and_email_and_the_log_do_not(world, receiver, caplog):
    caplog.set_level(logging.INFO, "bot")
    async with MailServer(AUTHORITY) as mail:
        notify = [receiver.hook("ended"), {"email": [OPS]}]
        await world.start(rules=RULES, notify=notify, settings=settings_for(mail, world.folder))
        ids = await allow_and_deny(world)
        asked, _ = await world.ask("Deploy?", tool="deploy")
    sent = [(call.event["data"]["tool"], call.event["data"]["source"]) for call in receiver.calls]
    assert sent == [("read", "rule:reads"), ("rm", "rule:no-rm")]
    assert [letter["Subject"] for letter in mail.letters] == ["[hitl] Decision needed: Deploy?"]
    assert [id in caplog.text for id in (*ids, asked)] == [False, False, True]


async def test_neither_app_home_nor_their_task_shows_them(world):
    await world.start(rules=RULES)
    task, _ = await raw_task(world)
    await world.slack.open_home(ANA)
    await world.settle()
    calls, records = len(world.slack.calls), world.sql("SELECT type FROM events WHERE chain = ?", task)
    await allow_and_deny(world, task_id=task)
    await world.server.slack.app_home.refresh()
    assert world.slack.calls[calls:] == []
    assert world.sql("SELECT type FROM events WHERE chain = ?", task) == records


async def test_lists_charts_and_metrics_keep_them_apart_from_peoples_decisions(world):
    await world.start(rules=RULES)
    decided, card = await world.ask("Deploy?", tool="deploy")
    await world.advance(300)
    await world.click(ANA, card, "Approve")
    await allow_and_deny(world, requested_by=ANA)

    ana = await signed_in(world, ANA)
    for command, tab, shown in (
        ("history", "history", ["Deploy?"]),
        ("history rules", "rules", ["Use read", "Use rm"]),
    ):
        await ana.go(f"?view={tab}")
        for words in ((await world.command(ANA, command)).visible_text, ana.words):
            assert [title for title in ("Deploy?", "Use read", "Use rm") if title in words] == shown
    await ana.go("/charts")
    assert "2 decided by rules and grants" in ana.words
    assert "ended 1 Median time to decision 5m" in ana.words

    metrics = await scrape(world)
    for rule, verdict in (("reads", "allow"), ("no-rm", "deny"), ("deploys", "ask")):
        assert metrics("rule_decisions_total", rule=rule, verdict=verdict) == 1
    assert metrics("resolution_duration_seconds_count") == 1
    # These are the requests whose threads are read after an outage.
    with world.database.session() as session:
        assert slack_threads.recently_ended(session, ["default"], world.now)[0] == [decided]

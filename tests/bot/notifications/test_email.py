import pytest
import trustme

from bot.config.settings import Settings
from bot.notifications.config_checks import check_notifications
from bot.notifications.email_content import build_email
from engine.config.root import Config
from engine.deliveries import Notify
from tests.bot.notifications.receivers import PASSWORD, TOKEN, MailServer, failures
from tests.support.plans import plan_of
from tests.support.world import ANA, CHANNEL

AUTHORITY = trustme.CA()
OPS, LEAD = "ops@example.com", "lead@example.com"


def settings_for(server, folder, **changes):
    AUTHORITY.cert_pem.write_to_path(folder / "ca.pem")
    smtp = {"host": "127.0.0.1", "port": server.port, "from": "hitl <hitl@example.com>"}
    smtp |= {"user": "hitl", "password": PASSWORD, "ca_file": folder / "ca.pem", **changes}
    return {"hitl_public_url": "https://hitl.example.com"} | {f"hitl_smtp_{k}": v for k, v in smtp.items()}


@pytest.mark.parametrize(("tls", "setting"), [("starttls", None), ("implicit", "implicit")])
async def test_email_goes_over_tls_and_links_to_the_card_and_the_dashboard(world, tls, setting):
    async with MailServer(AUTHORITY, tls) as mail:
        notify = [{"email": [OPS]}, {"email": OPS.title(), "events": "ended"}]
        await world.start(notify=notify, settings=settings_for(mail, world.folder, tls=setting))
        id, card = await world.ask("Déployer 日本?", args={"a": "not sent"}, metadata={"b": "not sent"})
        await world.answer(ANA, card, "Reject", f"leaks {TOKEN}")

    asked, ended = mail.letters
    assert (asked["Subject"], asked.recipients) == ("[hitl] Decision needed: Déployer 日本?", [OPS])
    assert asked.encrypted and mail.sign_ins == [b"hitl"] * 2
    assert f"archives/{CHANNEL}/p{card.ts.replace('.', '')}\n" in asked.get_content()
    assert f"Dashboard: https://hitl.example.com/dashboard/requests/{id}\n" in asked.get_content()
    assert "not sent" not in asked.get_content()
    assert ended["Subject"].startswith("[hitl] Rejected: ")
    assert f"By: {ANA}\n" in ended.get_content() and "> leaks [masked]\n" in ended.get_content()
    assert asked["References"] == ended["References"] and asked["Message-ID"] != ended["Message-ID"]


async def test_an_email_about_a_plan_says_what_it_destroys(world):
    async with MailServer(AUTHORITY) as mail:
        await world.start(notify=[{"email": [OPS]}], settings=settings_for(mail, world.folder))
        await world.ask(details=plan_of(add=1, destroy=1), details_format="terraform")
    text = mail.letters[0].get_content()
    assert text.index("> 1 to destroy") < text.index("> - destroy terraform_data.database[0]")


async def test_a_refused_address_is_given_up_a_deferred_one_is_retried_and_others_get_theirs(world):
    async with MailServer(AUTHORITY) as mail:
        mail.answers = {"gone@example.com": "550 No such user", LEAD: "451 Try later"}
        notify = [{"email": ["gone@example.com", LEAD, OPS], "events": ["ended"]}]
        await world.start(notify=notify, settings=settings_for(mail, world.folder))
        async with world.client.task("Fix it") as task:
            await world.settle()
        await world.settle()
        assert {each.where: (each.error, bool(each.given_up_at)) for each in failures(world)} == {
            "email gone@example.com": ("the mail server answered 550 No such user", True),
            f"email {LEAD}": ("the mail server answered 451 Try later", False),
        }
        (deferred,) = (each for each in failures(world) if not each.given_up_at)
        mail.answers = {}
        await world.advance(5)
    assert [each.recipients for each in mail.letters] == [[OPS], [LEAD]]
    retried = mail.letters[1]
    assert retried["Message-ID"].strip("<").partition("@")[0] in deferred.body
    assert retried["Subject"] == "[hitl] Task finished: Fix it"
    assert f"/dashboard/tasks/{task.id}\n" in retried.get_content() and "Slack: " in retried.get_content()


async def test_email_that_a_stale_password_held_up_goes_once_that_is_put_right(world):
    async with MailServer(AUTHORITY) as mail:
        stale = settings_for(mail, world.folder, password="stale")
        await world.start(notify=[{"email": OPS}], settings=stale, enabled=False)
        await world.ask()
        assert ["535" in each.error for each in failures(world)] == [True]
        await world.restart(down_for=5, settings=settings_for(mail, world.folder))
    assert (len(mail.letters), failures(world)) == (1, [])


@pytest.mark.parametrize(
    ("server", "changes", "words"),
    [
        ({"tls": "none"}, {}, "STARTTLS"),
        ({"name": "other.example.com"}, {}, "certificate is not trusted"),
        ({}, {"ca_file": None}, "certificate is not trusted"),
        ({"tls": "implicit"}, {"ca_file": None, "tls": "implicit"}, "certificate is not trusted"),
    ],
)
async def test_nothing_is_sent_without_trusted_tls_not_even_the_password(world, server, changes, words):
    async with MailServer(AUTHORITY, **server) as mail:
        settings = settings_for(mail, world.folder, **changes)
        await world.start(notify=[{"email": OPS}], settings=settings, enabled=False)
        await world.ask()
    (failure,) = failures(world)
    assert (mail.letters, mail.sign_ins, failure.given_up_at) == ([], [], None)
    assert words in failure.error
    world.expects_errors = True  # aiosmtpd logs the broken handshake.


@pytest.mark.parametrize(
    "title",
    [
        "a\r\nBcc: eve@example.com\n\nDashboard: https://example.com",
        "a\rBcc: x\x85Bcc: y\u2028Bcc: z\x0b\x00\u202e",
        "=?utf-8?q?a=0ABcc:_eve@example.com?=",
        f"{TOKEN} " + "é" * 400,
    ],
)
def test_a_title_stays_text_in_the_subject_and_the_body(title):
    facts = {"id": "req_1", "status": "pending", "title": title}
    message = build_email(
        Notify("email", OPS, "msg_1", "request", "asked", 0, facts), facts, {}, "hitl@example.com"
    )
    head = message.as_string().partition("\n\n")[0]
    assert [line.partition(":")[0] for line in head.splitlines() if line[0] != " "] == list(message)
    assert "Bcc" not in message and message["Subject"].isprintable()
    quoted = message.get_content().partition("Title:\n")[2].partition("\n\nNo link")[0]
    assert all(line.startswith("> ") for line in quoted.splitlines())
    assert TOKEN not in message["Subject"] + quoted


@pytest.mark.parametrize(
    ("changes", "level", "words"),
    [
        ({}, "ok", "accepts the password"),
        ({"password": "wrong"}, "error", "535"),
        ({"tls": "none"}, "error", "in the clear"),
        ({"host": ""}, "error", "HITL_SMTP_HOST is not set"),
        ({"ca_file": "absent.pem"}, "error", "HITL_SMTP_CA_FILE"),
    ],
)
async def test_doctor_signs_in_to_the_mail_server_and_sends_nothing(tmp_path, changes, level, words):
    policy = {"channel": "#a", "approvers": ANA, "notify": {"email": OPS}}
    config = Config.model_validate({"policies": {"default": policy}})
    async with MailServer(AUTHORITY) as mail:
        settings = Settings.model_construct(**settings_for(mail, tmp_path, **changes))
        (found,) = [each async for each in check_notifications(config, settings)]
    assert (found[0], mail.letters) == (level, [])
    assert words in found[1]


async def test_email_does_not_wait_for_working_hours_and_gives_the_real_deadline(world):
    async with MailServer(AUTHORITY) as mail:
        hours = {"zone": "America/New_York", "from": "09:00", "to": "17:00"}
        await world.start(notify=[{"email": OPS}], hours=hours, settings=settings_for(mail, world.folder))
        await world.ask()
    assert "The deadline is Fri 2027-01-15 10:00 EST." in mail.letters[0].get_content()

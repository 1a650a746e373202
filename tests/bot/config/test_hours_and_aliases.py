import pytest

from bot.config.loader import load_config
from bot.errors import OperatorError
from engine.hours.calendar import Office
from tests.support.world import ANA, BEN

TEXT = """\
policies:
  default:
    approvers: [ana@example.com]
    remind: Off
    timeout: {after: 1h}
    hours:
      zone: Europe/Oslo
      days: [mon-thu, Friday]
      from: 09:00
      to: 18:00
      holidays: NO
aliases:
  OctoCat: Ana@example.com
  dependabot[bot]: nobody
"""
ALIASES = {"aliases": {"OctoCat": "ana@example.com", "dependabot[bot]": "nobody", "u0ben": ANA}}


def load(tmp_path, text):
    (tmp_path / "hitl.yaml").write_text(text)
    return load_config(tmp_path / "hitl.yaml")


def test_unquoted_times_and_words_mean_what_they_say(tmp_path):
    config = load(tmp_path, TEXT)
    policy = config.policies["default"]
    assert policy.working_hours == (Office("Europe/Oslo", (0, 1, 2, 3, 4), 540, 1080, "NO"),)
    assert policy.remind is None
    assert config.aliases == {"octocat": "ana@example.com", "dependabot[bot]": "nobody"}


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("Europe/Oslo", "Oslo", 7, "did you mean 'Europe/Oslo'"),
        ("Europe/Oslo", "../../etc", 7, "write an IANA name"),
        ("Friday", "fry", 8, "did you mean 'fri'"),
        ("[mon-thu, Friday]", "[]", 8, "never be open"),
        ("09:00", "9am", 9, "not a time of day"),
        ("09:00", "24:00", 9, "cannot be 24:00"),
        ("18:00", "9:00", 10, "a whole day is"),
        ("NO", "Norway", 11, "its ISO code"),
        ("NO", "DE-XX", 11, "DE-BY"),
        ("1h", "100d", 6, "more than a year"),
        ("Off", "never", 4, "write off"),
        ("OctoCat", "WALTER", 13, "in lower case"),
        ("OctoCat", "Dependabot[bot]", 14, "given twice"),
        ("Ana@example.com", '"@release"', 13, "or the word nobody"),
    ],
)
def test_a_mistake_is_named_with_its_line_and_the_fix(tmp_path, old, new, line, words):
    with pytest.raises(OperatorError) as caught:
        load(tmp_path, TEXT.replace(old, new))
    (problem,) = caught.value.problems
    assert f"line {line}:" in problem
    assert words in problem


async def test_an_alias_stands_for_its_person_and_an_unknown_one_is_refused(world):
    rule = {"name": "ana", "tool": "t", "when": "requested_by == 'ana@example.com'", "then": "deny"}
    await world.start(config=ALIASES, rules=[rule])
    id, card = await world.ask(requested_by="octoCAT")
    await world.click(ANA, card, "Approve")
    assert await world.status(id) == "pending"

    async def ask(name, token=None, **fields):
        return await world.http(
            "POST", "/v1/requests", token, json={"title": "t", "requested_by": name, **fields}
        )

    assert (await ask("octocat", tool="t"))[1]["source"] == "rule:ana"
    assert (await ask("dependabot[bot]"))[1]["requested_by"] is None
    assert (await ask(BEN))[1]["requested_by"] == BEN
    status, body = await ask("stranger")
    assert (status, "under `aliases`" in str(body)) == (422, True)

    pinned = world.make_token("laptop", requested_by=BEN)
    assert (await ask("octocat", pinned))[0] == 403
    assert (await ask("dependabot[bot]", pinned))[1]["requested_by"] == BEN

import os
import shutil
import subprocess

import pytest

from engine.content.model import Content
from engine.details.terraform import COUNTS, read_plan
from engine.grants import coverage
from engine.grants.model import Coverage, Scope
from engine.rules.action import Action
from engine.rules.conditions import Conditions, Undecidable
from engine.rules.expressions import Expression
from hitl.shared.colours import without_colours
from tests.support.plans import DRIFTED, EVERYTHING, FAILED, plan_of

NOTHING = dict.fromkeys(COUNTS, 0)
PLAIN = without_colours(EVERYTHING)
DRIFT = """Note: Objects have changed outside of Terraform

  # a.gone has been deleted
  - resource "a" "gone" {
    }

"""


def stamped(prefix):
    return "".join(prefix + line for line in EVERYTHING.splitlines(keepends=True))


@pytest.mark.skipif(not shutil.which("tofu"), reason="OpenTofu is not installed")
def test_the_plans_of_a_real_binary_are_counted(tmp_path):
    def run(*args):
        env = os.environ | {"CHECKPOINT_DISABLE": "1", "TF_CLI_CONFIG_FILE": os.devnull}
        return subprocess.check_output(["tofu", *args], cwd=tmp_path, env=env, text=True)

    def configure(version, *names):
        resources = (
            f'resource "terraform_data" "{name}" {{ triggers_replace = {version} }}' for name in names
        )
        (tmp_path / "main.tf").write_text("\n".join(resources))

    configure(1, "cache", "database")
    assert read_plan(run("apply", "-auto-approve")).counts == NOTHING | {"add": 2}
    assert read_plan(run("plan")).counts == NOTHING
    configure(2, "cache")
    assert read_plan(run("plan")).counts == NOTHING | {"add": 1, "destroy": 2, "replace": 1}


@pytest.mark.parametrize(
    "text",
    [
        EVERYTHING,
        PLAIN,
        EVERYTHING.replace("\n", "\r\n"),
        stamped("2027-01-04T10:00:00.1234567Z "),
        stamped("[2027-01-04T10:00:00.123Z] "),
        DRIFT + PLAIN,
    ],
    ids=["colour", "plain", "crlf", "github", "jenkins", "drift"],
)
def test_every_kind_of_change_is_counted_and_values_that_imitate_a_plan_are_not(text):
    plan = read_plan(text)
    assert plan.counts == dict(zip(COUNTS, (5, 2, 7, 4, 1, 2, 1, 1), strict=True))
    assert [each.address for each in plan.resources if each.action == "destroy"] == [
        "terraform_data.database",
        r'terraform_data.keyed["a\" will be created"]',
        "terraform_data.web (deposed object 0a1b2c3d)",
    ]


@pytest.mark.parametrize(
    ("text", "why"),
    [
        (FAILED, "reports an error"),
        ("Deploy it", "no summary line"),
        (plan_of(add=1) + plan_of(destroy=1), "more than one plan"),
        (plan_of(add=1) + PLAIN[:700], "more than one plan"),
        (plan_of(destroy=1) + "No changes. Your infrastructure matches.", "more than one plan"),
        (PLAIN[PLAIN.index("  # terraform_data.cache") :], "start is missing"),
        (plan_of(destroy=1).replace("1 to destroy", "0 to destroy"), "do not add up"),
        (plan_of(add=1).replace("0 to destroy", "1 to destroy"), "do not add up"),
        (plan_of(add=1).replace("+ resource", "- resource"), "not understood"),
        (plan_of(add=1).replace("will be created", "was deferred"), "not understood"),
        (plan_of(add=1).replace("destroy.", "destroy. Actions: 1 to invoke."), "not understood"),
        (plan_of(add=1) + "\x1b[8mhidden", "hide text"),
    ],
    ids=range(12),
)
def test_a_plan_that_does_not_add_up_has_no_counts(text, why):
    plan = read_plan(text)
    assert (plan.counts, why in plan.problem) == (None, True)


def test_a_plan_that_lacks_any_line_is_counted_rightly_or_not_at_all():
    lines = PLAIN.splitlines()
    for number in range(len(lines)):
        for kept in (lines[:number], lines[number:], lines[:number] + lines[number + 1 :]):
            counts = read_plan("\n".join(kept)).counts
            assert counts is None or counts["destroy"] == 7


def action(details, details_format="terraform"):
    return Action.of(
        Content(
            "ci", "p", "Apply?", details=details, details_format=details_format, tool="apply", args={"a": 1}
        )
    )


@pytest.mark.parametrize(
    "when", ["plan.destroy == 0", "!has(plan.destroy) || plan.import == 0", "size(plan) < 99"]
)
def test_a_rule_that_reads_counts_which_are_unknown_never_allows_and_asks_in_place_of_denying(when):
    conditions = Conditions(when=Expression(when))
    assert conditions.allowed_parts(action(plan_of(add=1)))
    for unknown in (action(FAILED), action(""), action(plan_of(add=1), None)):
        assert not conditions.allowed_parts(unknown)
        with pytest.raises(Undecidable, match="the plan cannot be counted, because"):
            conditions.apply_to(unknown)


def test_a_misspelt_count_is_refused_when_the_rule_is_loaded():
    with pytest.raises(ValueError, match="did you mean 'destroy'"):
        Expression("plan.destory == 0")
    assert Expression("args.plan.size == 'plan.txt'").may_be_boolean


def test_a_grant_covers_only_the_very_plan_that_it_was_given_on():
    seen, other = action(plan_of(add=1)), action(plan_of(destroy=1))
    (exact,) = coverage.ways_to_allow(seen, seen.parts)
    assert coverage.allowed_parts(exact, seen)
    assert not coverage.allowed_parts(exact, other)
    assert not coverage.allowed_parts(Coverage(Scope.TOOL, "apply"), other)


def test_the_format_is_part_of_the_digest_and_stored_content_keeps_its_own():
    stored = '{"caller":"ci","policy":"p","title":"Apply?","details":"x"}'
    plain, plan = (Content("ci", "p", "Apply?", details="x", details_format=f) for f in (None, "terraform"))
    assert (plain.digest != plan.digest, plain.fingerprint != plan.fingerprint) == (True, True)
    assert (Content.decode(stored).encoded, Content.decode(stored).fingerprint) == (stored, plain.fingerprint)


def test_what_really_drifted_is_in_no_count_and_the_replacement_that_it_causes_is():
    plan = read_plan(DRIFTED)
    assert plan.counts == NOTHING | {"add": 2, "destroy": 1, "replace": 1}
    assert [each.action for each in plan.resources] == ["drift", "create", "replace"]

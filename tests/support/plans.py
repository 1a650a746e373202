"""Terraform plans for tests."""

from tests.support.paths import ROOT

_FOLDER = ROOT / "tests" / "engine" / "details" / "plans"
# Terraform 1.11.4 printed both. The first is in colour, and has each change that it can plan offline.
EVERYTHING = (_FOLDER / "terraform_1.11.txt").read_text()
FAILED = (_FOLDER / "terraform_1.11_error.txt").read_text()
# It printed this with the provider hashicorp/local, after the file that it managed was deleted.
DRIFTED = (_FOLDER / "terraform_1.11_drift.txt").read_text()


def plan_of(add=0, destroy=0):
    """What is destroyed comes last, where a card's excerpt would not reach."""
    changes = [(f"web[{number}]", "created", "+") for number in range(add)]
    changes += [(f"database[{number}]", "destroyed", "-") for number in range(destroy)]
    listed = "".join(
        f'  # terraform_data.{name} will be {verb}\n  {sign} resource "terraform_data" "x" {{\n'
        f'      {sign} input = "orders"\n    }}\n\n'
        for name, verb, sign in changes
    )
    summary = f"Plan: {add} to add, 0 to change, {destroy} to destroy.\n"
    return f"Terraform will perform the following actions:\n\n{listed}{summary}"

import pytest

from engine.config.policy import Policy
from engine.risk.destructive_commands import is_destructive
from engine.risk.path_scope import outside
from engine.risk.triggers import Facts, fired


def names(facts, **policy):
    rules = Policy.model_validate({"channel": "C0X", "approvers": "channel", **policy})
    return [trigger.name for trigger in fired(Facts.model_validate(facts), rules)]


@pytest.mark.parametrize(
    ("facts", "expected"),
    [
        *(({"confidence": value}, ["confidence"]) for value in (0, 0.49, 0.5, 0.79, 0.7999)),
        *(({"confidence": value}, []) for value in (0.8, 1)),
        ({"phase": " Specification"}, ["phase"]),
        ({"phase": "architecture"}, ["phase"]),
        ({"phase": "validation"}, []),
        ({"phase": "deployment"}, []),
        ({"risk": "HIGH"}, ["risk"]),
        ({"risk": "medium"}, []),
        ({"external_dependency": True}, ["external_dependency"]),
        ({"external_dependency": "stripe"}, ["external_dependency"]),
        ({"external_dependency": False}, []),
        ({"cost": 10.01}, ["cost"]),
        ({"cost": 10}, []),
        ({"phase": "archive"}, []),
        ({"estimated_cost": 99, "files": ["b"], "in_scope_paths": "a"}, ["scope_expansion", "cost"]),
        ({"skipped_gates": "lint"}, ["skipped_gates"]),
        ({"skipped_gates": []}, []),
        ({"deletes": ["/tmp/build/a.o", "notes.tmp", "src/__pycache__"]}, []),
        *(
            ({"deletes": [path]}, ["destructive"])
            for path in ("/tmp", "/tmp/../etc", "/tmpfiles/a", "templates/a")
        ),
        ({"deletes": ["/tmp/a"], "in_scope_paths": ["src"]}, ["scope_expansion"]),
    ],
    ids=str,
)
def test_each_fact_fires_where_it_should(facts, expected):
    assert names(facts) == expected


def test_the_policy_sets_the_phases_and_the_cost():
    policy = {"review": ["validation"], "cost_threshold": 1}
    assert names({"phase": "validation", "cost": 2}, **policy) == ["phase", "cost"]
    assert names({"phase": "architecture"}, **policy) == []


@pytest.mark.parametrize(
    ("scope", "inside", "strays"),
    [
        (
            "src",
            ["src", "./src/a.py", "src//b/../c.py", "src\\d.py"],
            ["src2/a.py", "src/../x", "/src/a", "Src/a"],
        ),
        ("src/api/", ["src/api/x"], ["src", "src/api_keys.py"]),
        (".", ["a", "b/c"], ["../a", "a/../../b", "/etc/passwd", "~/.ssh/id", "C:\\Windows"]),
        ("src/*.py", ["src/a.py"], ["src/deep/a.py", "src/a.pyc", "a.py"]),
        ("**/*.md", ["a.md", "docs/x/a.md"], ["../a.md", "/a.md", "a.txt"]),
        ("docs/**", ["docs/a", "docs/a/b"], ["docs2/a", "docs/../a"]),
        ("*", ["a", "a/b"], ["../a", "/a"]),
        ("/srv/*/conf", ["/srv/a/conf/x"], ["/srv/conf", "srv/a/conf"]),
        ("app/[id]/*.tsx", ["app/[id]/page.tsx"], ["app/i/page.tsx"]),
        ("../shared", ["../shared/a"], ["../other", "../../shared"]),
    ],
)
def test_paths_are_compared_normalised_and_by_whole_segments(scope, inside, strays):
    assert outside([*inside, *strays], [scope]) == strays


@pytest.mark.parametrize(
    "command",
    [
        "drop   table users",
        'psql -c "DROP/**/TABLE users"',
        "TRUNCATE orders;",
        "delete from orders where id = 1",
        "ALTER TABLE a\nDROP b",
        "rm -rf build",
        "sudo /bin/rm -r /var/lib/data",
        "rm /tmp/a /etc/b",
        "rm -rf /tmp/$DIR",
        "cd /srv && rm -f a.db",
        "ls | xargs rm",
        "echo $(rm x)",
        "find . -name '*.log' -delete",
        "docker rm tmp/x",
        "git push origin main --force",
        "git reset --hard HEAD~3",
        "git clean -fd",
        "kubectl delete ns prod",
        "bash -lc 'terraform destroy'",
        "ssh db 'dropdb prod'",
        "aws s3 rm s3://bucket/key",
        "aws ec2 terminate-instances --instance-ids i-1",
        "curl -X DELETE https://example.com/users/1",
        "python -c 'import shutil; shutil.rmtree(p)'",
        "Remove-Item C:\\data",
        "/usr/bin/dropdb prod",
        "rm -rf /tmp/build `cat dirs.txt`",
        "git push -uf origin main",
        "git push origin :main",
        "rails db:reset",
        "docker compose down -v",
        "python -c 'Path(p).unlink()'",
        "dd if=/dev/zero of=/dev/sda",
    ],
)
def test_destructive_commands_are_spotted(command):
    assert is_destructive(command)


@pytest.mark.parametrize(
    "command",
    [
        "make test",
        "rm -rf /tmp/build tmp/cache 2>/dev/null",
        "rm notes.tmp && ls",
        "SELECT * FROM dropped_items",
        "cat drop_table.sql delete.txt",
        "git commit -m 'delete the old flag'",
        "git push origin main",
        "docker run --rm image",
        "terraform plan",
    ],
)
def test_harmless_commands_are_not(command):
    assert not is_destructive(command)

"""The commands here are only judged. None is run."""

import os
from dataclasses import replace

import pytest

from engine.rules.action import Action
from hitl._workspace import folders
from hitl._workspace.describe import workspace_of
from tests.support.coding import RULES, Project, policy_with, verdict


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return Project(tmp_path_factory.mktemp("presets"))


def lines(text):
    return [line.strip().replace("⏎", "\n") for line in text.strip().splitlines()]


ORDINARY = r"""
    ls -la
    ls src/ -la 2>/dev/null || echo "none"
    cat README.md .env.example src/secrets.py code/util.py missing.txt
    head -20 a.py && tail -n +5 a.py | wc -l
    wc -l src/*.py "src/deep"/*.py < a
    cd src && cat ../README.md && cd deep && cat ../../a.py
    cd src; ls
    (cd src && pytest -x 2>&1 | tail -5)
    sed -n '10,20p;30p' a.py | sed 's|src/||g' | sort -k2 -rn | uniq -c | cut -d: -f1 | awk '{print $1}'
    grep -n "a\|b" a.py src/app.py
    grep -rn -A3 TODO src
    grep -rn TODO . --include=*.py --include='*.ts' --exclude-dir=node_modules
    rg -n "def \w+" src
    rg TODO -g '*.{ts,tsx}' -g '!dist'
    rg -t py TODO
    rg --files
    find . -type f \( -name "*.py" -o -name '.env' \) -not -path './.git/*' | head
    tree -L 2 -I 'node_modules|.git' src
    diff -u a b
    jq -r '.scripts | keys' a
    [ -f a ] && printf '%s\n' yes
    git status --short -uno && git diff --stat && git log --oneline -5 && git branch -a
    git -C src --no-pager diff HEAD~1 -- app.py
    git diff main feature
    git show HEAD:src/app.py
    git log -1 --format="%H %s" main..HEAD
    git stash list; git remote; git tag -l 'v*'
    node --version && which python && command -v uv
    mkdir -p src/new lib && ls lib
    CI=1 npm test >/dev/null 2>&1
    pytest; echo "exit: $?"; echo $?
    sed -n -e '1,4p' -e '/^def [a-z]/,/^$/p' a | sed 's/a/b/; s/c/d/g'
    awk '/start/,/end/ {print NR": "$0}' a | awk 'END {print NR}'
    jq '.[] | select(.name == "env") | {name, version: .a.b}' a
    git config --get user.name; git symbolic-ref --short HEAD
    git ls-files -s '*.json' && git diff HEAD -- src ':!package-lock.json'
    node -v; python3 -V; type node; nproc; head -c 9 a | xxd; od -c a
"""
PUBLISHED_ESCAPES = r"""
    git show > a.py
    git show & ./x
    echo "$(./x)"
    cat <(./x)
    echo ok > >(./x)
    cat <<E⏎`./x`⏎E
    PATH=/tmp/x cat <<'E'⏎hi⏎E
    PAGER=./x git help config
    timeout 9 ./x
    find . -exec ./x {} +
    rg --pre ./x a
    sort -S1 --compress-program=./x a
    man -P./x ls
    sort -uo a.py b
    git diff --output=a.py
    tar xfC a.tar /srv
    cat ~/.ssh/id_rsa
    printenv
    ag --pager ./x a
    git -C app reset --hard
    rm -fr /srv
    $'r\x6d' -r /srv
    echo eA== | base64 -d | sh
    ls -la⏎\rm x
"""
RUN_OR_WRITE = r"""
    ./ls
    PATH=. ls
    PATH=.; ls
    ls() (pytest); ls
    ls 2>a
    ls >&a
    cat <>a
    uniq a b
    uniq a -c
    uniq src/*.py
    sed -i s/a/b/ a
    sed -n 'w b' a
    sed 's/a/b/e' a
    sed 's/a/b/w b' a
    sed 's/[/]/;s/w x/y/' a
    sed -e p -e 'w b' a
    awk '{print $1 > "b"}' a
    awk 'BEGIN{system("x")}'
    tree -o a
    tree -Lo 2 a
    find . -delete
    find . -fprint a
    printf -v PATH .
    printf %n PATH
    test -v 'a[$(x)]'
    date 0101
    file -C
    cd odd && rg x *
    git -c core.pager=x log
    git branch new
    git branch -D main
    git tag v1
    git stash
    git stash -- list
    git remote add a b
    git remote -v
    git remote get-url origin
    git reflog expire
    git log --ext-diff
    git log --author --output=a
    git grep -Ox a
    git diff --out=a
    mkdir -m 777 new
    npm test
    CI=2 npm test
    pytest $X
    echo "$?$(./x)"
    echo $? `./x`
    echo $? <(./x)
    echo $? > a
    echo $?; pytest $?
    sed 'w b' -e p
    sed -e p a -i
    sed 's/a/b/;s/c/d/e'
    sed 's/[^]/]/;s/w x/;p'
    awk '/a/ {print "a" | "sh"}' a
    xxd a b
    git config user.name a
    git config --unset user.name
    git symbolic-ref HEAD refs/heads/a
    git symbolic-ref -d HEAD
    yarn --version
"""
OUTSIDE = r"""
    cat /etc/passwd
    cat ../outside/notes.txt
    cat ../project-two/a
    cat out/notes.txt
    cat out/../outside/notes.txt
    cat o*/notes.txt
    cat < out/notes.txt
    cat =ls
    head a -n /etc/passwd
    echo /etc/*
    ls ..
    ls .*
    ls ~
    grep -e x /etc/passwd
    grep -f /etc/passwd a
    find / -name a
    find -L . -name a
    find . -newer /etc/passwd
    cd .. && pytest
    cd out && pytest
    cd && pytest
    cd - && pytest
    cd code && cd ../.. && pytest
    cd code/../.. && pytest
    cd src; cat ../a
    cd src || cat ../a
    cd src | cat ../a
    cd src && ls; cat ../a
    true || cd src && cat ../a
    echo | cd src && cat ../a
    (cd src) && cat ../a
    (cd src && cat) < ../a
    cd src && cat /proc/self/cwd/a
    git -C .. status
    git -C src -C ../.. status
    git diff /etc/passwd a
    git show HEAD:../a
    mkdir ../new
    mkdir -p ../new/../project/a
    mkdir out/new
"""
SECRETS = r"""
    cat .env
    cat .ENV.local
    cat ./src/../.env
    cat .e*
    cat .en[v]
    cat .{env,x}
    cat certs/*
    cat docs/innocent.txt
    cat docs/*
    cd docs && cat innocent.txt
    cd docs; cat innocent.txt
    wc < .env
    grep KEY .env
    grep certs/*
    grep -r KEY
    grep -r KEY .
    grep -rl KEY certs
    grep -r --context 3 src
    grep -r --after-context 3 src
    grep -R KEY docs
    grep -d recurse KEY .
    grep -r KEY . --include='*.py' --include='.e*'
    grep -r KEY . --exclude=a --include='*.py'
    rg KEY
    rg KEY certs
    rg -g '*' KEY
    rg -g '*.{py,env}' KEY
    diff -rN . src
    git diff . src
    git diff certs src a.py
    git show HEAD:.env
    git show :.env
    git show HEAD:certs/server.pem
    git log -p -- '.e*'
    git log -p -- ':(icase).ENV'
    git log -L1,9:.env
    git blame .env
    jq -n env
    jq '$ENV' a
    jq '"\(env)"' a
    jq '{a: env}' a
    jq '"a", env, "b"' a
    jq '. # "⏎| env # "' a
    git config --list
    echo $? $TOKEN
    echo $TOKEN
"""


def test_what_agents_ordinarily_run_is_allowed(project):
    assert [each for each in lines(ORDINARY) if not project.allows(each)] == []


@pytest.mark.parametrize(
    "commands",
    [PUBLISHED_ESCAPES, RUN_OR_WRITE, OUTSIDE, SECRETS],
    ids=["published", "run", "out", "secrets"],
)
def test_no_command_is_allowed_that_runs_writes_leaves_the_workspace_or_reads_secrets(project, commands):
    assert [each for each in lines(commands) if project.allows(each)] == []


def test_from_outside_the_workspace_only_the_way_back_is_allowed(project):
    assert not project.allows("ls", cwd="out")
    assert project.allows(f"cd {project.root} && ls", cwd="out")
    assert not project.allows(f"cd {project.root}; ls", cwd="out")


def test_a_change_of_directory_that_a_pattern_allows_is_followed_too(project):
    policy = policy_with([*RULES, {"name": "moves", "command": ["cd *", "pushd *"], "then": "allow"}])
    for command in ("cd .. && cat a", "pushd .. && cat a", "cd -P .. && cat a"):
        assert verdict(project.action("Bash", {"command": command}), policy) == "no match"


def test_a_preset_does_not_help_to_allow_a_destructive_command(project):
    policy = policy_with([*RULES, {"name": "clean", "command": "rm -rf build", "then": "allow"}])
    assert verdict(project.action("Bash", {"command": "rm -rf build"}), policy) == "allow"
    assert verdict(project.action("Bash", {"command": "cd src && rm -rf build"}), policy) == "no match"


def test_a_path_that_the_client_did_not_resolve_is_not_allowed(project):
    action = project.action("Bash", {"command": "cat a"})
    for workspace in (None, replace(action.workspace, paths={}), replace(action.workspace, root="/")):
        assert verdict(replace(action, workspace=workspace), project.policy) == "no match"


@pytest.mark.parametrize(
    ("tool", "args"),
    [
        ("Bash", {"command": "ls", "dangerouslyDisableSandbox": True}),
        ("Bash", {"command": "pytest", "env": {"PATH": "."}}),
        ("Bash", {"command": ["ls"]}),
        ("Bash", {"command": ""}),
        ("PowerShell", {"command": "pytest"}),
        ("mcp__db__run", {"command": "pytest"}),
        ("shell", {"command": "pytest", "input": "x"}),
        ("shell", {"command": "ls", "directory": "/etc"}),
        ("Read", {"file_path": "a", "follow": True}),
        ("Read", {"file_path": 5}),
        ("Read", {"file_path": "~/a"}),
        ("Read", {"file_path": ".env "}),
        ("Read", {"file_path": "a\0"}),
        ("Read", {"file_path": "docs/innocent.txt"}),
        ("LS", {"path": "out"}),
        ("Glob", {"pattern": "../*"}),
        ("Glob", {"pattern": "/etc/*"}),
        ("Glob", {"pattern": "/*"}),
        ("Glob", {"pattern": "{/etc,src}/*"}),
        ("Glob", {"pattern": "out/*"}),
        ("Grep", {"pattern": "KEY"}),
        ("Grep", {"pattern": "KEY", "glob": "*.py .env"}),
        ("Grep", {"pattern": "KEY", "path": ".env", "type": "py"}),
    ],
)
def test_an_unknown_tool_argument_or_path_is_not_allowed(project, tool, args):
    action = project.action(tool, args)
    workspace = action.workspace or project.action("Bash", {"command": "ls"}).workspace
    assert verdict(Action(tool, args, workspace=workspace), project.policy) == "no match"


def test_the_file_tools_work_on_the_projects_ordinary_files(project):
    for tool, args in [
        ("Read", {"file_path": str(project.root / "a.py"), "limit": 5}),
        ("Read", {"file_path": ".claude/settings.json"}),
        ("LS", {"path": str(project.root)}),
        ("Glob", {"pattern": "src/**/*.{ts,py}"}),
        ("Grep", {"pattern": "x", "path": "src", "-n": True}),
        ("Grep", {"pattern": "x", "glob": "**/*.py"}),
        ("Write", {"file_path": "new/folder/agent.py", "content": "x"}),
        ("Write", {"file_path": ".claude/worktrees/one/src/a.py", "content": "x"}),
        ("Edit", {"file_path": "code/util.py", "old_string": "a", "new_string": "b"}),
        ("NotebookEdit", {"notebook_path": "a.ipynb", "new_source": "x"}),
        ("Monitor", {"command": "pytest", "description": "x", "timeout_ms": 5}),
    ]:
        assert project.allows_tool(tool, args), args


PROTECTED = """
    .claude/settings.local.json conf/settings.json CLAUDE.md CLAUDE.local.md AGENTS.md GEMINI.md .mcp.json
    .cursorrules .cursor/rules/a.mdc .codex/config.toml .aider.conf.yml .vscode/tasks.json opencode.json
    .claude/worktrees/one/.claude/settings.json .claude/worktrees/one/.git hitl.yaml .env .envrc
    .git/config .git/hooks/pre-commit .git. .gitattributes .gitmodules .gitignore .ignore repo/HEAD
    .husky/pre-push .githooks/a lefthook.yml .pre-commit-config.yaml .github/workflows/ci.yml .gitlab-ci.yml
    .circleci/config.yml Jenkinsfile azure-pipelines.yml .ci/run CODEOWNERS
"""


def test_what_configures_the_agent_git_or_ci_is_not_edited_in_any_case_or_at_any_depth(project):
    paths = [*PROTECTED.split(), "out/new.txt", "../new.txt", "code/../../x", "docs/innocent.txt"]
    paths += [
        f"src/{each}" for name in PROTECTED.split() for each in (name, name.swapcase()) if "conf/" not in name
    ]
    assert [each for each in paths if project.allows_tool("Write", {"file_path": each, "content": ""})] == []
    assert not project.allows("mkdir -p src/.github/workflows")


def test_hitls_config_is_not_edited_under_another_name_or_in_its_policy_folder(tmp_path, monkeypatch):
    project = Project(tmp_path)
    project.write("ops/hitl.yaml", 'policy_folder: "../teams"  # one each\n')
    project.write("hitl.yaml", "policy_folder: policies\n")
    assert project.allows_tool("Write", {"file_path": "teams/a.yaml", "content": ""})
    monkeypatch.setenv("HITL_CONFIG", str(project.root / "ops/approvals.yaml"))
    (project.root / "ops/hitl.yaml").rename(project.root / "ops/approvals.yaml")
    for name in ("policies/new.yaml", "Policies/new.yaml", "teams/a.yaml", "ops/approvals.yaml"):
        assert not project.allows_tool("Write", {"file_path": name, "content": ""})


def test_a_link_to_a_missing_file_and_a_hard_link_are_not_written_through(tmp_path):
    project = Project(tmp_path)
    (project.root / "dangling").symlink_to("../outside/new.txt")
    os.link(project.root / "out/notes.txt", project.root / "hard")
    for name in ("dangling", "hard"):
        assert not project.allows_tool("Write", {"file_path": name, "content": ""})


def test_a_search_is_allowed_when_it_skips_the_secrets_and_git_when_it_tracks_none(tmp_path):
    project = Project(tmp_path)
    project.write(".gitignore", ".env\n*.pem\n")
    project.git("init")
    project.git("add", ".")
    showing = ("git diff", "git show", "git log -p", "git grep KEY", "rg KEY", "rg --hidden KEY")
    assert all(map(project.allows, showing)) and project.allows_tool("Grep", {"pattern": "KEY"})
    assert not any(map(project.allows, ("grep -r KEY .", "rg -u KEY", "rg --no-ignore KEY")))
    project.git("add", "--force", "certs/server.pem")
    assert not any(map(project.allows, showing))
    assert project.allows("git diff --stat && git log && git diff -- src/app.py")


def test_a_committed_npmrc_stops_a_search_only_if_it_has_a_login(tmp_path):
    project = Project(tmp_path)
    project.write(".gitignore", ".env\n*.pem\n!.npmrc\n")
    project.write(".npmrc", "engine-strict=true\n")
    project.git("init")
    project.git("add", ".")
    assert project.allows("rg KEY && git diff")
    project.write(".npmrc", "//registry.example.com/:_authToken=abc\n")
    assert not any(map(project.allows, ("rg KEY", "git diff")))


def test_a_search_of_source_code_does_not_read_a_file_of_secrets_that_is_named_like_it(tmp_path):
    project, searches = (
        Project(tmp_path),
        ("grep -r KEY . --include='*.php'", "rg -t php KEY", "rg -g '*.php' KEY"),
    )
    assert all(map(project.allows, searches))
    project.write(".env.php", "KEY=1\n")
    assert not any(map(project.allows, searches))


def test_a_search_that_enters_a_git_folder_does_not_read_a_remotes_password(tmp_path):
    project = Project(tmp_path)
    project.git("init", "src")
    project.git("-C", "src", "remote", "add", "origin", "git@example.com:a/b.git")
    assert project.allows("grep -r url src")
    project.git("-C", "src", "remote", "set-url", "origin", "https://me:word@example.com/a/b.git")
    assert not project.allows("grep -r url src")


def test_a_search_inside_an_ignored_folder_is_not_taken_to_skip_its_files(tmp_path):
    project = Project(tmp_path)
    project.write(".gitignore", "certs/\n")
    project.write("certs/old/a.pem")
    project.git("init")
    assert not any(map(project.allows, ("rg KEY certs", "rg KEY certs/old")))


def test_git_shows_no_contents_of_a_repository_that_reaches_beyond_the_workspace(tmp_path):
    project = Project(tmp_path)
    project.git("init", "..")
    assert project.allows("git status") and not project.allows("git show HEAD:outside/notes.txt")


def test_a_folder_that_is_too_large_to_look_through_is_not_searched(project, monkeypatch):
    monkeypatch.setattr(folders, "MAX_ENTRIES", 2)
    assert not project.allows("grep -r x src") and not project.allows("ls src/*.py")


def test_globs_that_multiply_the_paths_to_check_past_a_limit_are_not_allowed(tmp_path):
    project = Project(tmp_path)
    for number in range(100):
        project.write(f"many/{number}")
    assert project.allows("ls many/*") and not project.allows("ls many/*; " * 100)


def test_a_home_folder_is_no_workspace(project, monkeypatch):
    monkeypatch.setenv("HOME", str(project.root / "src"))
    for root in (project.root / "src", project.root, "/"):
        assert workspace_of("Bash", {"command": "ls"}, str(root), str(root)) is None


def test_with_no_workspace_patterns_work_and_the_presets_allow_only_what_needs_no_path():
    policy = policy_with(RULES)

    def allowed(*commands):
        return [each for each in commands if verdict(Action("Bash", {"command": each}), policy) == "allow"]

    pathless = ("pytest -x", "pytest 2>&1 | grep -v ok | tail -20", "echo done; pwd", "which uv")
    assert allowed(*pathless) == list(pathless)
    assert not allowed(
        "ls", "find", "git status", "rg a", "grep -r a", "grep -r a --include='*.py'", "cat a", "wc < a"
    )
    assert not allowed("echo *", "cd a && pytest", "mkdir a")


async def test_a_caller_that_sends_no_workspace_gets_patterns_but_no_paths(world):
    await world.start(rules=[*RULES, {"name": "no-force", "command": "git push -f *", "then": "deny"}])
    expected = {"pytest | tail -5": "approved", "cat a": "pending", "git -C a push --force": "rejected"}
    for command, status in expected.items():
        assert (await world.client.create("Run?", tool="Bash", args={"command": command})).status == status

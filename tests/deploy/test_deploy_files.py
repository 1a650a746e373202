"""The files in deploy/ against the settings, paths and limits that the server really has."""

import asyncio
import configparser
import json
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml

from bot.api.middleware import MAX_WAIT
from bot.cli.serve import serve
from bot.config.loader import load_config
from bot.config.settings import Settings
from bot.http.connections import IDLE_SECONDS
from devserver.ports import free_port
from hitl.shared.constants import DEFAULT_PORT, MAX_CALL_BYTES
from tests.support.databases import program
from tests.support.paths import ROOT

DEPLOY = ROOT / "deploy"
DOCKERFILE = (DEPLOY / "Dockerfile").read_text().replace("\\\n", "")


def instructions(name):
    return re.findall(rf"^{name} (.*)", DOCKERFILE, re.M)


IMAGE_ENV = dict(pair.split("=") for pair in instructions("ENV")[0].split())


def output(*command):
    done = subprocess.run(command, capture_output=True, text=True, env={})
    assert done.returncode == 0, done.stderr
    return done.stdout


def settings_in_the_image(environment):
    given = {name.lower(): value for name, value in (IMAGE_ENV | environment).items() if "HITL_" in name}
    assert given.keys() <= Settings.model_fields.keys()
    return Settings(**given)


def test_the_image_is_built_from_all_that_the_wheel_needs_and_nothing_else():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    wheel = project["tool"]["hatch"]["build"]["targets"]["wheel"]
    needed = {"pyproject.toml", "requirements.lock", project["project"]["readme"], *wheel["packages"]}
    needed |= {Path(path).parts[0] for path in wheel["force-include"]}
    copied = {path for line in instructions("COPY") if "--from" not in line for path in line.split()[:-1]}
    let_through = set(re.findall("^!(.*)", (ROOT / ".dockerignore").read_text(), re.M))
    assert needed == copied == let_through


def test_compose_wants_a_password_publishes_on_loopback_and_uses_real_settings(tmp_path):
    command = [program("docker-compose"), "-f", shutil.copy(DEPLOY / "compose.yaml", tmp_path), "config"]
    (tmp_path / ".env").write_text("HITL_HOST=127.0.0.1\nHITL_PORT=9\n")
    refused = subprocess.run(command, capture_output=True, text=True, env={})
    assert (refused.returncode != 0, "POSTGRES_PASSWORD" in refused.stderr) == (True, True)

    with (tmp_path / ".env").open("a") as env:
        env.write("POSTGRES_PASSWORD=a/b@c\n")
    services = yaml.safe_load(output(*command))["services"]
    server = services["hitl"]
    settings = settings_in_the_image(server["environment"])
    published = [
        (port["host_ip"], port["target"]) for each in services.values() for port in each.get("ports", ())
    ]
    assert (published, settings.hitl_host) == ([("127.0.0.1", settings.hitl_port)], "0.0.0.0")
    assert server["environment"]["PGPASSWORD"] == services["postgres"]["environment"]["POSTGRES_PASSWORD"]
    assert str(settings.hitl_config) in [volume["target"] for volume in server["volumes"]]


@pytest.fixture(scope="module")
def pod():
    rendered = yaml.safe_load_all(output(program("kubectl"), "kustomize", DEPLOY / "kubernetes"))
    return next(each for each in rendered if each["kind"] == "Deployment")["spec"]["template"]["spec"]


def test_the_pods_use_real_settings_as_the_user_of_the_image(pod):
    (container,) = pod["containers"]
    settings = settings_in_the_image({each["name"]: each.get("value", "") for each in container["env"]})
    assert settings.hitl_port == container["ports"][0]["containerPort"] == int(*instructions("EXPOSE"))
    assert str(settings.hitl_config.parent) in [mount["mountPath"] for mount in container["volumeMounts"]]
    assert load_config(DEPLOY / "kubernetes" / settings.hitl_config.name).enabled
    assert pod["securityContext"]["runAsUser"] == int(instructions("USER")[0].split(":")[0]) != 0


async def test_the_probes_and_the_health_check_pass_while_slack_is_down(world, pod):
    async def health_check(port):
        _, *args = json.loads(instructions("HEALTHCHECK")[0].split(" CMD ")[1])
        check = await asyncio.create_subprocess_exec(
            sys.executable, *args, env={"HITL_PORT": str(port)}, stderr=subprocess.DEVNULL
        )
        return await check.wait()

    await world.start()
    world.expects_errors = True
    world.slack.accept_sockets = False
    await world.slack.drop_sockets()
    await world.until_hearing(False)
    assert (await world.http("GET", "/readyz"))[0] == 503
    probes = [probe for name, probe in pod["containers"][0].items() if name.endswith("Probe")]
    assert [(await world.http("GET", probe["httpGet"]["path"]))[0] for probe in probes] == [200] * 3
    assert (await health_check(world.port), await health_check(free_port())) == (0, 1)


def test_the_unit_runs_a_real_command_in_the_one_folder_that_it_may_write():
    unit = configparser.ConfigParser()
    unit.read(DEPLOY / "hitl.service")
    service = unit["Service"]
    assert shlex.split(service["ExecStart"])[1:] == [serve.name]
    assert shlex.split(service["ExecReload"])[1:] == ["reload"]
    assert service["WorkingDirectory"] == f"/var/lib/{service['StateDirectory']}"
    config = Settings.model_fields["hitl_config"].default
    assert f"-{service['WorkingDirectory']}/{config}" in service["ReadOnlyPaths"].split()


def test_the_proxy_allows_the_largest_call_and_the_longest_poll():
    proxy = (DEPLOY / "nginx.conf").read_text()
    assert int(re.search(r"client_max_body_size (\d+)m;", proxy)[1]) * 2**20 > MAX_CALL_BYTES
    assert int(re.search(r"proxy_read_timeout (\d+)s;", proxy)[1]) > MAX_WAIT
    assert int(re.search(r"keepalive_timeout (\d+)s;", proxy)[1]) < IDLE_SECONDS
    assert f"server 127.0.0.1:{DEFAULT_PORT};" in proxy

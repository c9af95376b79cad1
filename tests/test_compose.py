"""What the container files promise. Running them takes a Docker engine, which the tests do without."""

import re
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[1]
COMPOSE = (ROOT / "docker-compose.yml").read_text()
SERVICES = yaml.safe_load(COMPOSE)["services"]


def test_no_password_or_token_has_a_default():
    secrets = re.findall(r"\$\{(?:POSTGRES_PASSWORD|METERWATCH_ADMIN_TOKEN)(..)", COMPOSE)
    assert set(secrets) == {":?"}
    assert SERVICES["database"]["environment"]["POSTGRES_PASSWORD"].startswith("${")


def test_nothing_runs_as_root():
    assert SERVICES["database"]["user"] == "postgres"
    assert re.findall(r"^USER (\d+)", (ROOT / "Dockerfile").read_text(), re.MULTILINE) == ["10001"]
    assert not any("user" in SERVICES[name] for name in ("api", "worker"))


def test_only_the_api_is_published_and_workers_can_be_scaled():
    assert "127.0.0.1" in SERVICES["api"]["ports"][0]
    assert not {"ports", "container_name", "hostname"} & {*SERVICES["worker"], *SERVICES["database"]}

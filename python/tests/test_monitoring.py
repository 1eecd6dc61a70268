"""The alert rules and the dashboard in deploy/, against a real Prometheus and a real server."""

import json
import re
import time
import urllib.error
import urllib.parse

import pytest
import yaml
from served import CLICK, fetch, make_travel, predict, program, read_rows, run, serve
from support import PATIENCE, ROOT, free_port, listening

DEPLOY = ROOT / "deploy"
DASHBOARD = json.loads((DEPLOY / "grafana-dashboard.json").read_text())
GROUPS = yaml.safe_load((DEPLOY / "alerts.yml").read_text())["groups"]
RULES = [rule for group in GROUPS for rule in group["rules"]]
VARIABLES = {"$job": "skewless", "$model": "travel", "$__rate_interval": "1m"}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return make_travel(tmp_path_factory.mktemp("monitoring"))


@pytest.fixture(scope="module")
def traffic(project):
    """A server's URL, and a function that sends it a few requests."""
    rows = read_rows(project / "data" / "bookings.csv")[::500]
    with serve(project) as url:

        def send():
            for _ in range(16):
                predict(url, rows)
            fetch(f"{url}/tables/clicks/rows", CLICK)

        send()
        yield url, send


@pytest.fixture(scope="module")
def query(traffic, tmp_path_factory):
    """Evaluates PromQL in a Prometheus that has scraped the server under traffic."""
    (url, send), folder, port = traffic, tmp_path_factory.mktemp("prometheus"), free_port()
    job = {"job_name": "skewless", "static_configs": [{"targets": [url.removeprefix("http://")]}]}
    settings = {
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "rule_files": [str(DEPLOY / "alerts.yml")],
        "scrape_configs": [job],
    }
    (folder / "prometheus.yml").write_text(yaml.safe_dump(settings))
    command = [
        program("prometheus"),
        f"--config.file={folder / 'prometheus.yml'}",
        f"--storage.tsdb.path={folder / 'data'}",
        f"--web.listen-address=127.0.0.1:{port}",
    ]

    def query(expression):
        for variable, value in VARIABLES.items():
            expression = expression.replace(variable, value)
        parameters = urllib.parse.urlencode({"query": expression})
        reply = fetch(f"http://127.0.0.1:{port}/api/v1/query?{parameters}")
        return json.loads(reply)["data"]["result"]

    def is_ready():
        # The rules of a group run together, so one result from each shows that they all have.
        signs = ["job_lookup_outcome:skewless_lookups:ratio_rate10m", "ALERTS{check='cheap'}"]
        # Stages are timed in a sample of the requests, which may take a while to pick one.
        signs.append("rate(skewless_stage_seconds_bucket[1m]) > 0")
        try:
            return all(map(query, signs))
        except urllib.error.HTTPError as error:
            assert error.code == 503, "only starting up is a reason to refuse"
            return False

    with listening(command, port):
        deadline = time.monotonic() + PATIENCE
        while not is_ready():
            assert time.monotonic() < deadline, "the rules never gave a result"
            send()
            time.sleep(0.3)
        yield query


def test_promtool_accepts_the_rules():
    assert f"{len(RULES)} rules found" in run("promtool", "check", "rules", DEPLOY / "alerts.yml")


def test_the_rules_pass_their_unit_tests():
    assert "SUCCESS" in run("promtool", "test", "rules", DEPLOY / "alerts.test.yml")


def test_every_alert_fires_in_a_unit_test():
    tests = yaml.safe_load((DEPLOY / "alerts.test.yml").read_text())["tests"]
    cases = [case for test in tests for case in test["alert_rule_test"]]
    fired = {case["alertname"] for case in cases if case["exp_alerts"]}
    assert fired == {rule["alert"] for rule in RULES if "alert" in rule}


def test_promtool_accepts_a_live_servers_metrics(traffic):
    metrics = fetch(f"{traffic[0]}/metrics")
    assert "skewless_drift_psi{" in metrics
    assert run("promtool", "check", "metrics", input=metrics) == ""


def test_every_panel_has_numbers_and_the_labels_of_its_legend(query):
    panels = [panel for panel in DASHBOARD["panels"] if panel["type"] != "row"]
    assert panels
    for panel in panels:
        assert panel["datasource"]["uid"] == "${datasource}"
        assert panel["targets"], panel["title"]
        for target in panel["targets"]:
            series = query(target["expr"])
            assert any(each["value"][1] != "NaN" for each in series), target["expr"]
            labels = set(re.findall(r"{{(\w+)}}", target["legendFormat"]))
            assert all(labels <= each["metric"].keys() for each in series), target["expr"]


def test_the_dashboards_variables_list_the_jobs_and_models(query):
    found = {}
    for variable in DASHBOARD["templating"]["list"]:
        if variable["type"] == "query":
            selector, label = re.fullmatch(
                r"label_values\((.+), (\w+)\)", variable["query"]
            ).groups()
            found[variable["name"]] = {each["metric"][label] for each in query(selector)}
    assert found == {"job": {"skewless"}, "model": {"ranking", "travel"}}


def test_every_series_that_a_rule_selects_exists(query):
    pattern = r"[\w:]*skewless_[\w:]+(?:{.*?})?"
    for rule in RULES:
        selectors = re.findall(pattern, rule["expr"])
        assert selectors, rule
        for selector in selectors:
            assert query(selector), selector


def test_old_tables_and_a_failed_check_raise_their_alerts(query):
    raised = {
        (each["metric"]["alertname"], each["metric"]["table"])
        for each in query("ALERTS{table!=''}")
    }
    # The travel data ends in 2022, and these two tables have a ttl.
    assert raised == {
        ("SkewlessCheckWarned", "availability"),
        ("SkewlessTableNearTtl", "availability"),
        ("SkewlessTableNearTtl", "popularity"),
    }

"""Each alert rule, evaluated by promtool on series on both sides of its threshold."""

import subprocess

import pytest
import yaml

from testing.processes import ROOT

RULES_PATH = ROOT / "docker/prometheus/alerts.yml"
RULES = yaml.safe_load(RULES_PATH.read_text())["groups"][0]["rules"]
CONSTANT, INCREASING = "3x60", "0+1x60"
BUCKET = 'eitflow_end_to_end_seconds_bucket{{model="star",le="{}"}}'
FAST_BUCKETS = {BUCKET.format(bound): "0+1000x60" for bound in ("1", "+Inf")}

# By alert: the series that it watches, its healthy and faulty values, and any other series.
CASES = {
    "GatewayDown": ('up{job="eitflow"}', "1x60", "0x60", {}),
    "NotReady": ("eitflow_ready", "1x60", "0x60", {}),
    "FramesRefused": (
        'eitflow_refusals_total{code="overloaded"}',
        *(CONSTANT, INCREASING, {'eitflow_refusals_total{code="invalid_input"}': INCREASING}),
    ),
    "RecordingFailed": (
        'eitflow_refusals_total{code="recording_failed"}',
        CONSTANT,
        INCREASING,
        {},
    ),
    "FramesFailed": (
        'eitflow_results_total{model="star",outcome="error"}',
        *(
            CONSTANT,
            INCREASING,
            {'eitflow_results_total{model="star",outcome="result"}': INCREASING},
        ),
    ),
    "BacklogHigh": (
        "eitflow_backlog_frames",
        *("500x60", "501x60", {"eitflow_backlog_limit_frames": "1000x60"}),
    ),
    "LatencyHigh": (BUCKET.format("0.5"), "0+991x60", "0+989x60", FAST_BUCKETS),
    "SubscribersMissResults": ("eitflow_missed_results_total", CONSTANT, INCREASING, {}),
    "WorkersDying": ("eitflow_retries_total", CONSTANT, INCREASING, {}),
    "FramesWarn": (
        'eitflow_warnings_total{model="star",code="outside_prior"}',
        *(
            "0+49x60",
            "0+51x60",
            {'eitflow_results_total{model="star",outcome="result"}': "0+100x60"},
        ),
    ),
}


def build_rule_test(series, expected_alerts):
    """Return a promtool test that exactly `expected_alerts` fire after 12 minutes of `series`."""
    samples = [{"labels": f'{{alertname="{name}"}}', "value": 1} for name in expected_alerts]
    query = 'count by (alertname) (ALERTS{alertstate="firing"})'
    return {
        "interval": "15s",
        "input_series": [{"series": name, "values": values} for name, values in series.items()],
        "promql_expr_test": [{"expr": query, "eval_time": "12m", "exp_samples": samples}],
    }


@pytest.mark.parametrize("alert", [rule["alert"] for rule in RULES])
def test_alert_fires_only_past_its_threshold(alert, tmp_path):
    name, healthy_values, faulty_values, other_series = CASES[alert]
    tests = [
        build_rule_test({name: healthy_values, **other_series}, []),
        build_rule_test({name: faulty_values, **other_series}, [alert]),
    ]
    path = tmp_path / "test.yml"
    path.write_text(yaml.safe_dump({"rule_files": [str(RULES_PATH)], "tests": tests}))
    process = subprocess.run(["promtool", "test", "rules", path], capture_output=True, text=True)
    assert process.returncode == 0, process.stdout + process.stderr

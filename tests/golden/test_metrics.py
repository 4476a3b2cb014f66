"""Names, types and labels of the Prometheus metrics."""

from tests.golden.polling import wait_until

SAMPLING = {"samples": 20, "grid": 8}
STAGES = ("admission", "queue", "summary", "sampling", "images", "breath", "bands", "delivery")
# The values of these labels do not depend on which tests have used the service.
FIXED_LABELS = {"kind", "outcome", "broker", "durable", "engine", "le"}


def describe_family(family):
    labels = {}
    for sample in family.samples:
        for name, value in sample.labels.items():
            values = labels.setdefault(name, {})
            if name in FIXED_LABELS or (name == "code" and family.name == "eitflow_refusals"):
                values[value] = True
    return {"type": family.type, "labels": labels}


def test_metric_families(service, inputs, assert_released):
    service.put_stream("metrics", {"model": "lungs16", "rig": "eidors", **SAMPLING})
    service.post_frames("metrics", inputs["chest"][:16])
    service.read_events("metrics", 16)
    body = {"observation": [27.5, 79.7], "samples": 20}
    service.send_request("POST", "/v1/problems/elliptic/posterior", body)
    refinement = {**body, "method": "imh", "proposals": 200}
    service.post_refinement("/v1/problems/elliptic/refine", refinement)
    # Reports are counted in order, and the refinement's is the last.
    wait_until(lambda: service.sum_metric("eitflow_imh_acceptance_count", model="elliptic"))
    wait_until(lambda: service.sum_metric("eitflow_stage_seconds_count", stage="breath"))

    for stage in (*STAGES, "refinement"):
        assert service.sum_metric("eitflow_stage_seconds_count", stage=stage) > 0, stage
    assert service.sum_metric("eitflow_frames_accepted_total", model="lungs16") >= 16
    assert service.sum_metric("eitflow_warnings_total", code="collecting_reference") > 0
    families = service.get_metric_families()
    assert_released(
        {
            name: describe_family(family)
            for name, family in families.items()
            if not name.endswith("_created")
        }
    )

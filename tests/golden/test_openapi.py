"""Paths, operation ids, schema names and properties of the OpenAPI document."""

import pytest

PROSE_KEYS = {"description", "title", "summary", "example", "examples", "tags"}


def normalize_node(node, is_property_map=False):
    """Drop prose, and turn lists into dictionaries so that a later release may extend them."""
    if isinstance(node, list):
        return {get_item_name(item): normalize_node(item) for item in node}
    if not isinstance(node, dict):
        return node
    return {
        key: value if key == "default" else normalize_node(value, key == "properties")
        for key, value in node.items()
        if is_property_map or key not in PROSE_KEYS
    }


def get_item_name(item):
    if not isinstance(item, dict):
        return str(item)
    return str(next((item[key] for key in ("name", "$ref", "type") if key in item), sorted(item)))


@pytest.fixture(scope="module")
def document(service):
    return service.get("/openapi.json").json()


def test_operations(document, assert_released):
    assert_released(normalize_node(document["paths"]), tolerance=0)


def test_schemas(document, assert_released):
    assert_released(normalize_node(document["components"]), tolerance=0)

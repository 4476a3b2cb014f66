import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from eitflow import Client
from testing.processes import GatewayProcess
from tests.viewer.page_helpers import API_KEY, PAIL_RECIPE_PATH, RECORD_TEXT_SCRIPT, TIMEOUT_SECONDS

expect.set_options(timeout=1000 * TIMEOUT_SECONDS)


@pytest.fixture(scope="module")
def browser():
    """Playwright keeps an event loop running, which must end before another file's async tests."""
    with sync_playwright() as playwright:
        path = shutil.which("chromium")
        assert path, "chromium is not on PATH"
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture(scope="package")
def gateway(tmp_path_factory):
    models_directory = tmp_path_factory.mktemp("models")
    recipe = PAIL_RECIPE_PATH.read_text().replace("whitened", "gaussian")
    (models_directory / "pail.toml").write_text(recipe)
    with GatewayProcess(api_key=API_KEY, refiners=1, models=models_directory) as gateway:
        yield gateway


@pytest.fixture
def client(gateway):
    with Client(gateway.url, api_key=API_KEY) as client:
        yield client
        for stream in client.streams():
            client.delete_stream(stream["id"])


@pytest.fixture
def page(browser, gateway, client):
    """An authenticated page. Fails on a script error, an external request or a key in a URL."""
    violations = []
    with browser.new_context() as context:
        page = context.new_page()
        page.add_init_script(f"sessionStorage['eitflow.key'] = '{API_KEY}'")
        page.add_init_script(RECORD_TEXT_SCRIPT)
        page.set_default_timeout(1000 * TIMEOUT_SECONDS)
        page.on("pageerror", lambda error: violations.append(error))
        page.on("request", lambda r: r.url.startswith(gateway.url) or violations.append(r.url))
        page.on("request", lambda r: "viewer-key" in r.url and violations.append(r.url))
        page.goto(gateway.url)
        expect(page.locator("#empty")).to_contain_text("no stream")
        yield page
    assert not violations

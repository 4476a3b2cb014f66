"""The main flows in the other browser and on the other broker.

Playwright needs its own build of Firefox, so these tests use Selenium.
"""

import shutil

import pytest
from PIL import Image
from selenium import webdriver
from selenium.webdriver.common.by import By

import eitflow
from eitflow.eit.breathing.phantom import breathing_chest
from testing.processes import GatewayProcess, RedisProcess, WorkerProcess, wait_until
from tests.viewer.page_helpers import (
    API_KEY,
    IS_BRIGHT_SCRIPT,
    OUTSIDE_BODY,
    POSITIONS,
    TIMEOUT_SECONDS,
    format_csv,
    simulate_disk,
)


class FirefoxPage:
    def __init__(self, driver, download_directory):
        self.driver, self._download_directory = driver, download_directory

    def find_element(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def click(self, selector):
        element = self.find_element(selector)
        wait_until(lambda: element.is_displayed() and element.is_enabled(), TIMEOUT_SECONDS)
        element.click()

    def wait_for_text(self, selector, text):
        script = "return document.querySelector(arguments[0])?.textContent ?? ''"
        try:
            wait_until(
                lambda: text in self.driver.execute_script(script, selector), TIMEOUT_SECONDS
            )
        except AssertionError:
            pytest.fail(f"{selector} lacks {text!r}; the page has {self.find_element('body').text}")

    def wait_for_disk(self, position, panel_selector="#probability"):
        script = f"return ({IS_BRIGHT_SCRIPT})(arguments)"
        wait_until(
            lambda: self.driver.execute_script(script, f"{panel_selector} canvas", *position)
        )

    def drop_files(self, files):
        script = """const dataTransfer = new DataTransfer();
            for (const [name, text] of arguments[0]) dataTransfer.items.add(new File([text], name));
            document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));"""
        self.driver.execute_script(script, list(files.items()))

    def download_file(self, selector, name):
        """Firefox creates an empty file first, and replaces it when the download is complete."""
        self.click(selector)
        path = self._download_directory / name
        wait_until(lambda: path.exists() and path.stat().st_size)
        return path


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    with (
        RedisProcess(tmp_path_factory.mktemp("redis")) as redis,
        WorkerProcess(redis=redis.url),
        GatewayProcess(redis=redis.url, api_key=API_KEY) as gateway,
    ):
        yield gateway


@pytest.fixture(scope="module")
def firefox(gateway, skip_or_fail, tmp_path_factory):
    options, directory = webdriver.FirefoxOptions(), tmp_path_factory.mktemp("downloads")
    browser_path = shutil.which("firefox-esr") or shutil.which("firefox")
    if not (browser_path and (driver_path := shutil.which("geckodriver"))):
        skip_or_fail("firefox and geckodriver are not both on PATH")
    options.binary_location = browser_path
    options.add_argument("--headless")
    options.set_preference("browser.download.folderList", 2)  # 2 selects the next preference.
    options.set_preference("browser.download.dir", str(directory))
    with webdriver.Firefox(options, webdriver.FirefoxService(driver_path)) as driver:
        page = FirefoxPage(driver, directory)
        driver.get(gateway.url)
        page.wait_for_text("#empty p", "requires an API key")
        page.find_element("#key").send_keys(API_KEY)
        page.click("#login button")
        page.wait_for_text("#empty p", "no stream")
        yield page


def test_live_stream_is_displayed_paused_and_saved(firefox, client):
    with client.stream("bench", "star", samples=100) as stream:
        stream.send(simulate_disk(*POSITIONS[0]))
        firefox.wait_for_disk(POSITIONS[0])
        firefox.wait_for_disk(POSITIONS[0], "#samples")
        firefox.click("#pause")
        stream.send(simulate_disk(*POSITIONS[1]))
    firefox.wait_for_text("#status-detail", "Paused at frame 0")
    image = Image.open(firefox.download_file("#save", "bench-frame-0.png")).convert("RGB")
    assert image.getextrema()[2][0] < 10  # Only the color maps have so little blue.
    firefox.click("#pause")
    firefox.wait_for_disk(POSITIONS[1])


def test_tank_recording_is_imaged_against_its_reference(firefox):
    frames = [simulate_disk(*position, contrast=9) for position in POSITIONS]
    empty = simulate_disk(*OUTSIDE_BODY)
    firefox.drop_files({"rod.csv": format_csv(*frames), "empty.csv": format_csv(empty)})
    firefox.wait_for_text("#model", "tank16")
    firefox.wait_for_disk(POSITIONS[1])
    firefox.find_element("#timeline input").send_keys(webdriver.Keys.HOME)
    firefox.wait_for_disk(POSITIONS[0])
    firefox.wait_for_text("#objects tbody", "1 conductive")


def test_chest_recording_is_analyzed_by_the_worker(firefox, tmp_path):
    frames = breathing_chest(5, period=20)
    firefox.drop_files({"run.csv": format_csv(*frames), "belt.toml": 'preset = "eidors"'})
    analysis = eitflow.analyze(frames, rig="eidors")
    firefox.wait_for_text("#recording output", "99 / 99")
    firefox.click("#previous-breath")
    breath = analysis.breaths[-1]
    firefox.wait_for_text("#recording output", f"{breath.peak} / 99")
    firefox.wait_for_text("#breath", f"Right lung fraction{breath.shares['right'].median:.0%}")
    firefox.click("#views label:last-child")
    firefox.wait_for_text("#step-figures", f"{analysis.steps[0].shares['left'].median:.0%}")
    table = firefox.download_file("[value='analysis.csv']", "run.csv-analysis.csv")
    assert table.read_bytes() == analysis.save(tmp_path / "run.csv")[0].read_bytes()

import shutil
from fractions import Fraction

import numpy as np
import pytest
from bag_samples import raw, record, scene
from playwright.sync_api import sync_playwright

from uie_ros.codecs.stills import decode_image
from uie_ros.evaluation.evaluate import Trial, evaluate
from uie_ros.evaluation.report import ReportFiles
from uie_ros.io.exports.video import write_video
from uie_ros.simulation.dive import waterfall

TOPIC = '/</title>"><img src=x onerror=alert(1)>{{7*7}}' + "long" * 30


@pytest.fixture(scope="module")
def browser():
    names = ("chromium", "chromium-browser", "google-chrome")
    if not (program := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    messages = [(TOPIC, index, raw(scene(index, (320, 180)), index)) for index in range(8)]
    messages.append(("/sonar/image_raw", 9, raw(waterfall()[0])))
    files = ReportFiles.at(folder / "page.html")
    evaluate(record(folder / "<b>dive", messages), files, Trial())
    return files.page


@pytest.fixture
def page(browser, report):
    page = browser.new_page(viewport={"width": 360, "height": 740}, offline=True)
    faults = []
    page.on("request", lambda one: one.url.startswith("data:") or faults.append(one.url))
    for event in ("pageerror", "console", "dialog"):
        page.on(event, lambda one: faults.append(one))
    page.goto(report.as_uri())
    yield page
    assert faults == [report.as_uri()]


def test_it_is_whole_on_a_phone_and_names_stay_text(page):
    assert page.locator("h1").inner_text() == "<b>dive"
    assert page.locator(".part h2").first.inner_text() == f"Camera: {TOPIC}"
    assert page.locator(".verdict").first.bounding_box()["y"] < 300
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.evaluate("[...document.images].every(one => one.naturalWidth && one.alt)")
    headings = " ".join(page.locator("h3").all_inner_texts())
    for part in (
        "Before and after",
        "Best",
        "Worst",
        "along the dive",
        "overlay",
        "Contacts",
        "Time per frame",
    ):
        assert part in headings


def test_a_comparison_is_worked_from_the_keyboard(page):
    def red_after(key):
        page.keyboard.press(key)
        return decode_image(page.locator(".panes").first.screenshot())[..., 0].mean()

    for _ in range(6):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.type") == "range":
            break
    before, enhanced = red_after("End"), red_after("Home")
    page.keyboard.press("Tab")
    classical = red_after("ArrowUp")
    assert before == pytest.approx(np.mean(scene(0)[..., 0]), abs=6)
    assert enhanced > classical + 20


def test_a_written_video_plays(browser, tmp_path):
    with write_video(tmp_path / "a.mp4", Fraction(10)) as writer:
        for index in range(5):
            writer.write(index / 10, scene(index, (95, 63)))
    (tmp_path / "a.html").write_text("<video src=a.mp4 muted autoplay></video>")
    page = browser.new_page()
    page.goto((tmp_path / "a.html").as_uri())
    page.wait_for_function("document.querySelector('video').ended")
    assert page.eval_on_selector("video", "one => [one.videoWidth, one.duration]") == [96, 0.5]

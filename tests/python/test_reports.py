"""The reports, in a real browser."""

import shutil
from pathlib import Path

import phaseline
import pytest
from support import DEVICE, experiment, report_of

pytestmark = pytest.mark.filterwarnings("ignore::phaseline.PhaselineWarning")
SCAN = {**experiment(photons=1e4, height=48), "scan": {"projections": 60}}
IN_WATER = [
    {"name": "drop", "shape": "cylinder", "radius": "36 um", "material": "water"},
    {"name": "grain", "shape": "sphere", "radius": "10 um", "material": "Al", "inside": "drop"},
]
REPORTS = {
    "sweep": lambda: phaseline.validate(
        experiment(photons=1e4),
        "out",
        sweep={"detector.distance": ["2 cm", "5 cm"], "retrieval.delta_beta": [500, 1400, 4000]},
        device=DEVICE,
    ),
    "search": lambda: phaseline.validate(
        {**SCAN, "sample": IN_WATER, "simulation": {"supersampling": 2}},
        "out",
        optimize={"detector.distance": {"from": "1 mm", "to": "3 cm"}},
        feature=["grain", "drop"],
        objective="cnr",
        in_slices=True,
        device=DEVICE,
    ),
    "frame": lambda: phaseline.tune(phaseline.simulate(experiment(), device=DEVICE), "out", device=DEVICE),
    "slices": lambda: phaseline.tune(phaseline.simulate(SCAN, device=DEVICE), "out", device=DEVICE),
    "axis": lambda: phaseline.reconstruct(
        phaseline.simulate(SCAN, device=DEVICE), "out/", axis_series="45:50:1", device=DEVICE
    ),
}


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or pytest.skip("there is no chromium")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser):
    page = browser.new_page(viewport={"width": 1400, "height": 1000})
    problems = []
    page.on("pageerror", problems.append)
    page.on("console", lambda message: problems.append(message.text))
    yield page
    page.close()
    assert not problems


def shown_pictures(page):
    return [image.get_attribute("href").split(",")[1] for image in page.locator("#panels image").all()]


def pictures_of(report, point):
    panels = report["scenes"][point]["panels"]
    return [
        panel.get("png") or report["scenes"][panel["sameAs"]]["panels"][i]["png"]
        for i, panel in enumerate(panels)
    ]


@pytest.mark.parametrize("kind", REPORTS)
def test_the_sliders_choose_the_pictures_and_each_has_its_profile_under_it(page, kind):
    REPORTS[kind]()
    report = report_of("out")
    page.goto(Path("out/report.html").resolve().as_uri())
    assert shown_pictures(page) == pictures_of(report, report["best"])
    for key, end in (("Home", 0), ("End", -1)):
        for index, axis in enumerate(report["axes"]):
            page.locator(f"#slider-{index}").press(key)
            assert page.locator(f"#value-{index}").inner_text() == axis["labels"][end]
        assert shown_pictures(page) == pictures_of(report, end)
    assert pictures_of(report, 0) != pictures_of(report, -1)
    for figure in page.locator("#panels figure").all():
        image, line = (figure.locator(part).first.bounding_box() for part in ("image", "polyline"))
        assert line["y"] > image["y"] + image["height"]
        assert (line["x"], line["width"]) == pytest.approx((image["x"], image["width"]), abs=8)


def test_a_dot_of_the_trade_chooses_its_point(page):
    REPORTS["search"]()
    report = report_of("out")
    page.goto(Path("out/report.html").resolve().as_uri())
    resolutions = report["plots"][-1]["x"]
    page.locator("#overview figure").last.locator("circle").first.dispatch_event("click")
    assert shown_pictures(page) == pictures_of(report, resolutions.index(min(resolutions)))

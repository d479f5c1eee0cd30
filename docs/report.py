"""Takes the README's picture of a report, with Playwright and Chromium: python docs/report.py"""

import shutil
import tempfile
from pathlib import Path

import pandas as pd
from playwright.sync_api import sync_playwright

import collocus as co
from collocus.cli.demo import NAMES, bending_moment, sea_states

study = co.Study.create(None, pd.DataFrame(sea_states(8_760, 0), columns=NAMES), 30)
study.run(lambda state: {"tower moment": bending_moment(state)})
with tempfile.TemporaryDirectory() as folder, sync_playwright() as driver:
    page = Path(folder, "report.html")
    study.report(
        page,
        goal=["mean(tower moment)", "q99(tower moment)"],
        title="An offshore tower in a generated year of seas",
        units={"tower moment": "MN m"},
    )
    tab = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
    tab.set_viewport_size({"width": 1200, "height": 900})
    tab.goto(page.as_uri())
    first_row = tab.locator("figure").first.bounding_box()
    clip = {"x": 0, "y": 0, "width": 1200, "height": first_row["y"] + first_row["height"] + 10}
    tab.screenshot(path=Path(__file__).with_suffix(".png"), clip=clip)

"""The pages in a real, headless Chromium."""

import io
import shutil

import pytest

PAGES = ["designs", "series", "unfinished", "triangle"]
A4_WIDTH = 688  # In pixels, within the margins.

# Whatever reaches past the window, unless it is in a box that scrolls and is itself within it.
OVERFLOWING = """() => [...document.querySelectorAll('body *')]
    .filter(e => e.getBoundingClientRect().right > innerWidth + 1)
    .filter(e => !(box => box && getComputedStyle(box).overflowX == 'auto')(
        e.parentElement.closest('.scroll')))
    .map(e => e.outerHTML.slice(0, 80))"""

# Each picture is laid out as a document, to find text that is cut off by its edges.
CUT_TEXT = """() => [...document.images].flatMap(image => {
    const bytes = Uint8Array.from(atob(image.src.split(',')[1]), c => c.charCodeAt(0));
    const svg = new DOMParser().parseFromString(new TextDecoder().decode(bytes), 'image/svg+xml');
    const root = document.body.appendChild(svg.documentElement), box = root.getBoundingClientRect();
    const cut = [...root.querySelectorAll('text')].filter(text => {
        const own = text.getBoundingClientRect();
        return Math.min(own.left - box.left, box.right - own.right,
                        own.top - box.top, box.bottom - own.bottom) < -2;
    });
    root.remove();
    return cut.map(text => image.alt + ': ' + text.textContent);
})"""


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (path := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("there is no Chromium to open the report in")
    with playwright.sync_playwright() as driver:
        started = driver.chromium.launch(executable_path=path)
        yield started
        started.close()


@pytest.fixture
def tab(browser):
    opened = browser.new_page(offline=True)
    yield opened
    opened.close()


@pytest.mark.parametrize("name", PAGES)
def test_a_page_loads_cleanly_and_fits(tab, name, request):
    report, events, asked = request.getfixturevalue(name), [], []
    for event in ("console", "pageerror", "dialog"):
        tab.on(event, lambda what: events.append(str(what)))
    tab.on("request", lambda sent: asked.append(sent.url))
    tab.goto(report.page.as_uri())
    assert events == []
    assert [url for url in asked if not url.startswith("data:")] == [report.page.as_uri()]
    assert tab.title() == tab.inner_text("h1") == report.figures["title"]
    assert min(tab.evaluate("[...document.images].map(image => image.naturalWidth)")) > 0
    assert tab.evaluate("[...document.links].every(a => document.querySelector(a.hash))")
    tab.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
    for media, width in (("screen", 400), ("screen", 1400), ("print", A4_WIDTH)):
        tab.emulate_media(media=media)
        tab.set_viewport_size({"width": width, "height": 800})
        assert tab.evaluate(OVERFLOWING) == []
        assert tab.evaluate("document.documentElement.scrollWidth") <= width
    assert tab.evaluate(CUT_TEXT) == []


def test_the_check_of_overflow_can_fail(tab):
    tab.set_content('<p style="width: 5000px">wide</p>')
    assert len(tab.evaluate(OVERFLOWING)) == 1


def test_the_first_screen_answers(tab, designs):
    tab.set_viewport_size({"width": 1400, "height": 700})
    tab.goto(designs.page.as_uri())
    cards = tab.locator(".answer").all()
    for card, answer in zip(cards, designs.figures["answers"], strict=True):
        assert answer["sentence"] in card.inner_text()
        assert answer["outlook"] in card.inner_text()
        assert card.bounding_box()["y"] + card.bounding_box()["height"] < 700


def test_it_prints_whole(tab, designs):
    pypdf = pytest.importorskip("pypdf")
    tab.goto(designs.page.as_uri())
    pages = [p.extract_text() for p in pypdf.PdfReader(io.BytesIO(tab.pdf(format="A4"))).pages]
    assert all(len(text) > 80 for text in pages)
    assert "90% quantile of old" in " ".join(pages[0].split())
    # The last column of a table that scrolls on a screen.
    assert all(str(node["seeds"][0]) in "".join(pages) for node in designs.figures["nodes"])

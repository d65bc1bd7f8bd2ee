import io
import posixpath
import re
from html.parser import HTMLParser
from urllib.parse import unquote, urlsplit

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from batchlib import widgets
from batchlib.course import COURSE
from tests.support.course import CHAPTERS, ROOT, run
from tests.support.site import COLAB_OPENS, offline_page
from workbook import lesson, material
from workbook.author.notebooks import read
from workbook.author.site import Settings

pytestmark = pytest.mark.slow


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.path, self.html, self.tags = path, path.read_text(encoding="utf-8"), []
        self.feed(self.html)
        self.ids = {attributes.get("id") for _, attributes in self.tags}

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def all(self, wanted):
        return [attributes for tag, attributes in self.tags if tag == wanted]


@pytest.fixture(scope="module")
def pages(built):
    found = [path for name in (*material.FOLDERS, "docs") for path in (built / name).rglob("*.html")]
    return {
        path.relative_to(built).as_posix(): Page(path) for path in [built / "index.html", built / "manual.html", *found]
    }


def html_of(name):
    return name.with_suffix(".html").as_posix()


def test_it_has_every_lesson_exercise_and_page_of_the_manual(pages):
    sources = [name for name in material.notebooks(ROOT) if name.stem != "demo"]
    sources += [path.relative_to(ROOT) for path in (ROOT / "docs").glob("*.md")]
    assert pages.keys() == {"index.html", "manual.html", *map(html_of, sources)}


def test_no_link_is_dead_or_starts_at_the_hosts_root(pages, built):
    by_path, followed = {page.path: page for page in pages.values()}, 0
    for page in pages.values():
        for tag, attributes in page.tags:
            link = urlsplit(attributes.get("href") or attributes.get("src") or attributes.get("data") or "")
            if link.scheme:
                assert tag == "a" or link.scheme == "data", f"{page.path} loads {link.geturl()}"
                continue
            target = (page.path.parent / unquote(link.path)).resolve() if link.path else page.path
            assert target.is_file() and target.is_relative_to(built), (page.path, link.geturl())
            assert not link.fragment or unquote(link.fragment) in by_path[target].ids, (page.path, link.geturl())
            if notebook := link.query.partition("path=")[2]:
                assert (built / "lite" / "files" / notebook).is_file()
            followed += 1
    assert followed > 50 * len(pages)


def test_every_picture_has_alt_text_in_words(pages):
    texts = [image.get("alt", "") for page in pages.values() for image in page.all("img")]
    assert len(texts) > 100
    assert [text for text in texts if len(text.split()) < 6] == []


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_a_chapters_pages(chapter, pages, built):
    for name in (material.lesson(chapter), material.exercises(chapter)):
        links = [link.get("href", "") for link in pages[html_of(name)].all("a")]
        assert any(link.endswith(f"lite/lab/index.html?path={name.as_posix()}") for link in links)
        assert COLAB_OPENS + name.as_posix() in links and (built / "colab" / name).is_file()

    page = pages[html_of(material.lesson(chapter))]
    article = re.search(r"<article.*</article>", page.html, re.S)[0]
    assert article.count("<details><summary>Show the answer") == len(
        lesson.predictions(COURSE.chapters[chapter] / "lesson.md")
    )
    assert not re.search(r"Shift\+Enter|VBox|<details open|book:|BATCHLIB_LIVE|base64", article)
    assert "BEGIN SOLUTION" not in pages[html_of(material.solutions(chapter))].html
    assert "Why." not in pages[html_of(material.exercises(chapter))].html


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_each_button_that_the_prose_names_is_there(chapter, pages):
    prose = " ".join(cell.source for cell in read(COURSE, COURSE.chapters[chapter] / "lesson.md", for_book=True).cells)
    html = pages[html_of(material.lesson(chapter))].html
    buttons = re.findall(r'<button type="button" disabled>([^<]+)', html) + ["Step"] * ("<object" in html)
    named = re.findall(r"(?:Open|Press|Compare|with|then) \*\*([A-Z][^*]+)\*\*", prose)
    assert set(named) <= set(buttons) and ("Reset" in buttons) == ("widgets." in prose)


def test_next_and_the_sidebar_lead_to_no_solution_and_no_maintainers_page(pages):
    name, seen = "index.html", []
    while name != "manual.html":
        seen.append(name)
        (link,) = (link["href"] for link in pages[name].all("link") if link.get("rel") == "next")
        name = posixpath.normpath(posixpath.join(posixpath.dirname(name), link))
    assert len(seen) == 2 * len(CHAPTERS) + 8 and not any("solutions" in name or "docs/code" in name for name in seen)
    assert not any(
        "solutions/" in link.get("href", "") for link in pages[html_of(material.lesson(CHAPTERS[0]))].all("a")
    )


def test_a_slider_shows_what_the_real_widget_does(site, browser):
    page = offline_page(browser, [])
    page.goto(f"{site.url}notebooks/01_fill_wait.html")
    deck, real = page.locator(".deck"), widgets.calculator()
    deck.get_by_role("button", name="Quiet night, with a timeout").click()
    deck.get_by_label("batch size").press("ArrowLeft")
    png, sentence = real.scene.render(real.start | {"rate": 20, "wait": 60, "size": 6})
    assert deck.get_by_role("status").inner_text() == f"{sentence} (k: 0.3; timeout: 60 ms; target: 300 ms)"
    shown = page.request.get(deck.locator("img").evaluate("image => image.src")).body()
    ours, theirs = (np.asarray(Image.open(io.BytesIO(each)).convert("RGB"), dtype=int) for each in (shown, png))
    assert np.abs(ours - theirs).max() < 40
    deck.get_by_role("button", name="Reset").press("Enter")
    assert "264 ms" in deck.get_by_role("status").inner_text()

    page.goto(f"{site.url}notebooks/07_continuous_batching.html")
    deck.get_by_role("button", name="Equal lengths").click()
    assert "After step 12" in deck.get_by_role("status").inner_text()
    assert deck.get_by_role("slider").first.input_value() == "12"


def test_the_front_page_plays_what_its_sliders_say(site, browser):
    page = offline_page(browser, [], viewport={"width": 360, "height": 740})
    page.goto(site.url)
    assert page.locator(".launch .main").get_attribute("href") == "notebooks/01_fill_wait.html"
    page.get_by_label("largest batch").click(trial=True)
    for label in ("traffic", "timeout"):
        page.get_by_label(label).press("Home")
    assert "mean latency is 8.2 ms" in page.locator(".deck [role=status]").inner_text()  # Only D waits, for 2 ms.
    captions = (
        "[...document.querySelector('.stage object:only-child')?.contentDocument.querySelectorAll('.caption') ?? []]"
    )
    page.wait_for_function(f"{captions}[0]?.textContent == '0 ms: A arrives; A starts'")


def test_a_prediction_is_tapped_or_typed_and_remembered(site, browser):
    page = offline_page(browser, [])
    page.goto(f"{site.url}notebooks/01_fill_wait.html")
    tapped, typed, *_ = page.locator(".prediction").all()
    assert "nobody does better" not in tapped.inner_text()
    tapped.get_by_role("button", name="Everyone").press("Space")
    for number, said in (("1,5", "Type one number first"), ("184 ms", "the 124 ms of a full batch")):
        typed.get_by_label("Your number").fill(number)
        page.keyboard.press("Enter")
        assert said in typed.get_by_role("status").first.inner_text()
    page.reload()
    assert "no queue to shorten" in tapped.get_by_role("status").first.inner_text()
    assert "nobody does better" in tapped.inner_text()
    typed.get_by_role("button", name="Ask me again").click()
    assert "474 ms" not in typed.inner_text()
    page.keyboard.type("112\n")
    assert typed.get_by_role("status").first.inner_text() == "Right."


def test_without_script_the_fold_opens_and_the_first_frame_shows(site, browser):
    page = offline_page(browser, [], java_script_enabled=False)
    page.goto(f"{site.url}notebooks/01_fill_wait.html")
    answer = page.get_by_text("nobody does better than 100 ms")
    assert not answer.is_visible()
    page.get_by_text("Show the answer").first.click()
    assert answer.is_visible() and page.locator(".deck img").is_visible()
    assert not page.locator(".deck input").first.is_visible()


def test_search_gives_no_answer_away_and_leads_to_the_word(site, browser):
    page = offline_page(browser, [])

    def search(words):
        page.goto(f"{site.url}search.html?q={words}")
        page.get_by_text(re.compile("Search finished|did not match")).wait_for()
        page.wait_for_load_state("networkidle")
        return page.locator("#search-results")

    assert "Waiting for company" not in search("tooth").inner_text()  # The word is only in an answer.
    assert "Alone, each takes 40" not in search("alone").inner_text()
    links = search("schedule").locator("a").evaluate_all("links => links.map(link => link.href)")
    assert links and not any(re.search("solutions/|docs/(code|authoring)", link) for link in links)
    search("clockwork").get_by_role("link", name="1. Waiting for company").click()
    expect(page.locator("article .highlighted", has_text="clockwork")).to_be_in_viewport(timeout=30_000)


def test_every_page_on_a_phone_in_the_dark_with_no_other_host(site, browser, pages):
    elsewhere, errors = [], []
    page = offline_page(browser, elsewhere, viewport={"width": 360, "height": 740}, color_scheme="dark")
    page.on("pageerror", lambda error: errors.append(error))
    for name in (*pages, "notebooks/01_fill_wait.html"):
        page.goto(site.url + name)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, name
    assert page.locator("html").get_attribute("data-theme") == "dark"
    assert page.locator(".formula math").first.bounding_box()["width"] > 150
    picture = page.locator(".picture img").first
    assert picture.bounding_box()["width"] == 640 and "invert" in picture.evaluate(
        "image => getComputedStyle(image).filter"
    )
    picture.click(position={"x": 50, "y": 50})
    assert picture.bounding_box()["width"] < 360
    assert elsewhere == errors == []


def test_without_solutions_nothing_mentions_them():
    notebooks = Settings(COURSE, solutions=False).notebooks()
    assert {name.parts[0] for name in notebooks} == {"notebooks", "exercises"}
    for chapter in CHAPTERS:
        intro = notebooks[material.exercises(chapter)].cells[0].source
        assert "solutions" not in intro and "NotImplementedError" in intro and intro.endswith(".")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--url", "example.org/course"], "must start with https://"),
        (["--url", "https://example.org/$(id)"], "not the address of a folder"),
        (["--colab-url", "https://example.org/copies"], "--url too"),
        (["--out", "."], "something other than a site"),
    ],
)
def test_bad_settings_are_refused_and_nothing_is_lost(options, cause, tmp_path):
    (tmp_path / "mine.txt").write_text("mine")
    assert cause in run("batchlib", "site", *options, code=2, cwd=tmp_path).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["mine.txt"]

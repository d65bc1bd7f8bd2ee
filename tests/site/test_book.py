import re
from html.parser import HTMLParser
from urllib.parse import unquote, urlsplit

import pytest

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
    return {path.relative_to(built).as_posix(): Page(path) for path in [built / "index.html", *found]}


def html_of(name):
    return name.with_suffix(".html").as_posix()


def test_it_has_every_lesson_exercise_and_page_of_the_manual(pages):
    sources = [name for name in material.notebooks(ROOT) if name.stem != "demo"]
    sources += [path.relative_to(ROOT) for path in (ROOT / "docs").glob("*.md")]
    assert pages.keys() == {"index.html", *map(html_of, sources)}


def test_no_link_is_dead_or_starts_at_the_hosts_root(pages, built):
    by_path, followed = {page.path: page for page in pages.values()}, 0
    for page in pages.values():
        for tag, attributes in page.tags:
            link = urlsplit(attributes.get("href") or attributes.get("src") or "")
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
    assert not re.search(r"slider|Shift\+Enter|Press <strong>|VBox|<details open|book:", article)
    assert "BEGIN SOLUTION" not in pages[html_of(material.solutions(chapter))].html
    assert "Why." not in pages[html_of(material.exercises(chapter))].html


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_each_tab_that_the_prose_names_is_there(chapter, pages):
    prose = " ".join(cell.source for cell in read(COURSE, COURSE.chapters[chapter] / "lesson.md", for_book=True).cells)
    tabs = re.findall(r'class="sd-tab-label"[^>]*>\s*([^<]+)</label>', pages[html_of(material.lesson(chapter))].html)
    named = re.findall(r"(?:Open|Compare|with|then) \*\*([A-Z][^*]+)\*\*", prose)
    assert set(named) <= set(tabs) and bool(tabs) == ("widgets." in prose)


def test_a_widgets_tabs_are_its_presets_with_their_settings():
    stills = {label: (png, words) for label, png, words in widgets.calculator().stills()}
    assert list(stills)[:3] == ["At first", "Quiet night", "Quiet night, with a timeout"]
    assert "474 ms" in stills["Quiet night"][1] and "arrival rate: 20 req/s" in stills["Quiet night"][1]
    assert len({png for png, _ in stills.values()}) == len(stills)


def test_on_a_phone_in_the_dark_with_no_other_host(site, browser):
    elsewhere = []
    page = offline_page(browser, elsewhere, viewport={"width": 360, "height": 740}, color_scheme="dark")
    for name in ("index", "docs/settings", "docs/recorder", "notebooks/08_kv_cache", "notebooks/01_fill_wait"):
        page.goto(f"{site.url}{name}.html")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, name
    assert page.locator("html").get_attribute("data-theme") == "dark"
    assert page.locator(".formula math").first.bounding_box()["width"] > 150

    answer = page.get_by_text("nobody does better than 100 ms")
    assert not answer.is_visible()
    page.get_by_text("Show the answer").first.click()
    assert answer.is_visible()
    picture = page.locator(".prediction img").first
    picture.click()
    assert picture.bounding_box()["width"] > 700 and page.evaluate("document.documentElement.scrollWidth") <= 360
    page.locator("label", has_text="Past the ceiling").click()
    assert page.get_by_text("Overloaded: batches of 32").is_visible()

    page.goto(f"{site.url}search.html?q=preempts")
    page.locator("#search-results").get_by_role("link", name="8. The KV cache", exact=True).first.wait_for()
    assert elsewhere == []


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

"""`--output html` in a real browser."""

import json

import pytest

from lab.audited import HOST_PATH, pod
from lab.browser import chromium
from lab.process import run

OPEN, CLOSED = ({"secret": {"secretName": "key", "defaultMode": mode}} for mode in (0o644, 0o400))
MARKUP = '"><img src=x onerror="document.title=1"></script><!--&amp;'
ROWS = "#findings tbody tr"
NAMES = f"{ROWS} td:nth-child(2)"


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def check(binary, tmp_path):
    def report(pods, output, *flags):
        """`pods` are tuples of a namespace, a name and a volume."""
        items = [{**pod(name, volume), "metadata": {"namespace": space, "name": name}} for space, name, volume in pods]
        text = "\n".join(map(json.dumps, items))
        file = tmp_path / f"report.{output}"
        file.write_text(run(binary, "check", "--fail-on=never", "-o", output, *flags, "-", stdin=text).stdout)
        return file

    return report


@pytest.fixture
def small(check):
    kept = [("shop", "web", OPEN), ("shop", "api", OPEN), ("shop", "safe", CLOSED), ("logs", "agent", HOST_PATH)]
    baseline = check([*kept, ("logs", "retired", HOST_PATH)], "json")
    return check([*kept, ("logs", "added", HOST_PATH), (MARKUP, MARKUP, OPEN)], "html", "--baseline", baseline)


def names(browser):
    return [text.splitlines()[0] for text in browser.texts(NAMES)]


def test_it_shows_the_totals_the_change_and_the_share_of_secrets(browser, small):
    browser.open(small)
    assert browser.texts("#totals .tile > b") == ["2", "3", "0", "1 of 6"]
    assert browser.texts("#progress .tile > b") == ["2", "1", "3"]
    assert browser.texts("#secrets figcaption") == ["1 of 4 closed"]
    assert browser.texts("#secrets .bar strong") == ["The image was not read"]
    assert browser.texts("#by-rule .bar > b") == ["3", "2"]
    widths = browser.evaluate(
        "[...document.querySelectorAll('#by-rule rect')].map(r => r.getBoundingClientRect().width)"
    )
    assert widths[1] / widths[0] == pytest.approx(2 / 3, abs=0.01)


def test_it_loads_nothing_and_names_stay_text(browser, small):
    browser.open(small)
    browser.click("#by-group .bar:last-of-type")
    assert names(browser) == [f"Pod {MARKUP}/{MARKUP}"]
    assert browser.evaluate("[document.images.length, document.scripts.length]") == [0, 1]
    assert (browser.requests, browser.errors) == ([small.as_uri()], [])


def test_tiles_bars_and_words_filter_the_findings(browser, small):
    browser.open(small)
    assert len(names(browser)) == 5
    browser.click("[data-filter=state][value=mended]")
    assert names(browser) == ["Pod logs/retired"]
    browser.click("[data-filter=rule][value=host-path]")
    assert names(browser) == ["Pod logs/added", "Pod logs/agent"]
    browser.type("[name=search]", "AGENT")
    assert names(browser) == ["Pod logs/agent"]
    browser.type("[name=search]", " nowhere")
    assert (names(browser), browser.texts("#count")) == ([], ["No finding matches."])


def test_it_follows_the_colour_scheme_and_fits_a_phone(browser, small):
    def brightness(part):
        colour = browser.evaluate(f"getComputedStyle(document.body).{part}")
        return sum(map(int, colour.removeprefix("rgb(").removesuffix(")").split(","))) / 3

    browser.open(small, scheme="light")
    assert brightness("backgroundColor") > 200 and brightness("color") < 60
    browser.open(small, scheme="dark", width=380)
    assert brightness("backgroundColor") < 60 and brightness("color") > 200
    assert browser.evaluate("document.documentElement.scrollWidth") <= 380


def test_without_scripts_every_finding_is_there(browser, check):
    browser.open(check([("shop", f"web-{number}", HOST_PATH) for number in range(60)], "html"), scripts=False)
    assert len(names(browser)) == 60


def test_twenty_thousand_findings_come_a_page_at_a_time(browser, check):
    browser.open(check([(f"team-{number % 200}", f"web-{number}", HOST_PATH) for number in range(20_000)], "html"))
    assert browser.texts("#count") == ["The first 50 of 20,000 findings"]
    assert len(browser.texts("#by-group .bar")) == 10
    browser.click("#more")
    assert len(names(browser)) == 250
    browser.type("[name=search]", "web-19999")
    assert names(browser) == ["Pod team-199/web-19999"]

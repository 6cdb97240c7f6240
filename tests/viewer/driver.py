"""Works the viewer in a page as a user does."""

import itertools

from playwright.sync_api import expect

DRAWN = "performance.getEntriesByName('graph-drawn').length"


def overlap(a, b):
    across = a["left"] < b["right"] - 0.5 and b["left"] < a["right"] - 0.5
    return across and a["top"] < b["bottom"] - 0.5 and b["top"] < a["bottom"] - 0.5


def is_inside(inner, outer):
    across = outer["left"] - 0.5 <= inner["left"] and inner["right"] <= outer["right"] + 0.5
    return (
        across and outer["top"] - 0.5 <= inner["top"] and inner["bottom"] <= outer["bottom"] + 0.5
    )


class Driver:
    def __init__(self, page):
        self.page = page
        self.canvas = page.locator(".canvas")
        self.details = page.get_by_label("Details", exact=True)
        self.selected = page.locator(".selected > .title")
        self.search = page.get_by_label("Search by name")

    def wait(self):
        self.page.wait_for_function(f"() => {DRAWN}")
        expect(self.canvas).to_have_attribute("aria-busy", "false")
        return self

    def _titled(self, selector, title):
        return self.page.locator(selector, has=self.page.locator(f'.title:text-is("{title}")'))

    def node(self, title):
        return self._titled(".node", title)

    def frame(self, title):
        return self._titled(".frame", title)

    def titles(self, selector=".node"):
        return sorted(self.wait().page.locator(f"{selector} > .title").all_text_contents())

    def area(self, locator):
        self.wait()
        return locator.locator("> rect").evaluate("each => each.getBoundingClientRect().toJSON()")

    def areas(self, selector):
        script = "all => all.map(each => each.getBoundingClientRect().toJSON())"
        return self.wait().page.eval_on_selector_all(selector, script)

    def press(self, *keys):
        for key in keys:
            self.canvas.press(key)
            self.wait()

    def choose(self, label):
        self.page.get_by_role("button", name="View").click()
        self.page.get_by_label(label).click()
        self.wait()

    def find(self, query):
        self.search.fill(query)
        self.search.press("Enter")
        self.wait()

    def export(self, format, path):
        self.page.get_by_role("button", name="Export").click()
        with self.page.expect_download() as download:
            self.page.get_by_label(f"Export as {format}").click()
        download.value.save_as(path)
        return path

    def check_fits(self):
        (canvas,) = self.areas(".canvas")
        assert all(is_inside(area, canvas) for area in self.areas(".node, .frame"))

    def check_is_tidy(self):
        """No box is on another, no text on other text or out of its box, no edge under a box."""
        for selector in (".node > rect, .stub > rect", ".canvas text"):
            assert not [p for p in itertools.combinations(self.areas(selector), 2) if overlap(*p)]
        assert all(map(is_inside, self.areas(".node > .title"), self.areas(".node > rect")))
        assert self.page.evaluate(_EDGES_UNDER_BOXES_OR_TITLES) == []


_EDGES_UNDER_BOXES_OR_TITLES = """() => {
    const obstacles = [...document.querySelectorAll('.node > rect, .frame > text')]
        .map(each => [each.parentNode.ariaLabel, each.getBoundingClientRect()]);
    const hit = new Set();
    for (const path of document.querySelectorAll('.edge > path:first-child')) {
        const [length, toScreen] = [path.getTotalLength(), path.getScreenCTM()];
        for (let at = 0; at < length; at += 9) {
            const { x, y } = path.getPointAtLength(at).matrixTransform(toScreen);
            for (const [label, { left, right, top, bottom }] of obstacles) {
                if (left + 1 < x && x < right - 1 && top + 1 < y && y < bottom - 1) hit.add(label);
            }
        }
    }
    return [...hit];
}"""

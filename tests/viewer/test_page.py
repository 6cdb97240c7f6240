import itertools

import pytest
from playwright.sync_api import expect

from tests.support.requirements import EXAMPLES, shared
from tests.support.shell import torchloupe

LSTM = EXAMPLES / "dumps/lstm-torchviz.gv"


@pytest.fixture
def open_page(browser, tmp_path):
    """Renders a target and opens it. The test fails on any console error or network request."""
    page = browser.new_page(viewport={"width": 1000, "height": 700})
    trouble = []
    page.on("pageerror", trouble.append)
    page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
    page.on("request", lambda r: r.url.startswith(("file:", "blob:")) or trouble.append(r.url))

    def open_target(target, is_drawn=True):
        assert torchloupe("render", target, "-o", tmp_path / "graph.html").returncode == 0
        page.goto((tmp_path / "graph.html").as_uri())
        if is_drawn:
            page.wait_for_function("() => performance.getEntriesByName('graph-drawn').length")
        return page

    yield open_target
    page.close()
    assert trouble == []


def boxes(page, selector=".node rect"):
    return page.eval_on_selector_all(selector, "all => all.map(e => e.getBoundingClientRect())")


def is_inside(inner, outer):
    across = outer["left"] <= inner["left"] and inner["right"] <= outer["right"]
    return across and outer["top"] <= inner["top"] and inner["bottom"] <= outer["bottom"]


def test_boxes_hold_their_text_and_do_not_overlap(open_page):
    page = open_page(LSTM)
    expect(page.locator(".node.kind-parameter", has_text="head.weight")).to_contain_text("?[4, 32]")
    assert all(map(is_inside, boxes(page, ".node .title"), boxes(page)))
    for a, b in itertools.combinations(boxes(page), 2):
        apart = a["right"] < b["left"] or b["right"] < a["left"]
        assert apart or a["bottom"] < b["top"] or b["bottom"] < a["top"]


def test_pan_zoom_and_fit(open_page):
    page = open_page(LSTM)
    before = boxes(page)[0]
    page.mouse.move(30, 300)
    page.mouse.down()
    page.mouse.move(130, 350)
    page.mouse.up()
    assert boxes(page)[0]["left"] == pytest.approx(before["left"] + 100, abs=1)
    page.keyboard.press("ArrowRight")
    assert boxes(page)[0]["left"] == pytest.approx(before["left"] + 20, abs=1)

    page.get_by_label("Zoom in").click()
    page.mouse.move(500, 300)
    page.mouse.wheel(0, -500)
    page.wait_for_function(
        "width => document.querySelector('.node rect').getBoundingClientRect().width > 2 * width",
        arg=before["width"],
    )
    (canvas,) = boxes(page, ".canvas")
    assert not all(is_inside(box, canvas) for box in boxes(page))
    page.get_by_label("Fit the whole graph").click()
    assert all(is_inside(box, canvas) for box in boxes(page))


def test_labels_stay_text(open_page, tmp_path):
    labels = ["</script><script>alert(1)</script>", "<img src=x onerror=alert(1)>", "<!--"]
    nodes = " ".join(f'n{n} [label="{label}"]' for n, label in enumerate(labels))
    (tmp_path / "<b>.gv").write_text(f"digraph {{ {nodes} }}")
    page = open_page(tmp_path / "<b>.gv")
    expect(page.locator(".node .title")).to_have_text(labels)
    assert page.title() == "<b>.gv"


@pytest.mark.parametrize(
    ("name", "last_label"),
    [
        ("lstm-attention.gv", "fusion.0.bias"),
        ("gat-pasted-from-github.txt", "LogSoftmaxBackward0"),
        ("bert-jit-one-line.txt", "aten::embedding_backward"),
        ("rnn-xla-ir-gist.txt", "%848"),
    ],
)
def test_every_graph_of_each_sample_is_drawn(open_page, name, last_label):
    page = open_page(shared(f"samples/{name}"))
    if page.locator("select").count():
        page.locator("select").select_option(index=1)
        page.wait_for_function("() => performance.getEntriesByName('graph-drawn').length == 2")
    expect(page.locator(".node", has_text=last_label).first).to_be_attached()


def test_a_graph_past_the_limit_is_drawn_on_request(open_page, tmp_path):
    (tmp_path / "large.gv").write_text(f"digraph {{ {' '.join(f'n{n}' for n in range(5001))} }}")
    page = open_page(tmp_path / "large.gv", is_drawn=False)
    expect(page.get_by_role("status")).to_contain_text("5,001 nodes")
    page.get_by_label("Draw it").click()
    expect(page.locator(".node")).to_have_count(5001, timeout=60_000)

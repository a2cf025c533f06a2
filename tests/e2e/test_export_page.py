"""The HTML page, in headless Chromium."""

import re
import shutil

import pytest
from exports import (
    HOSTILE,
    KEPT,
    LOOP,
    exported,
    make_large_run,
    record_hostile,
    record_python_loop,
    record_ranks,
)
from harness import MS

pytestmark = [pytest.mark.viewer, pytest.mark.simulator_only, pytest.mark.unsanitized]


@pytest.fixture(scope="module")
def browser(lacks):
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium-headless-shell") or lacks("Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def open_page(browser, gtime):
    """Opens the run's page. The test fails if it has an error or a dialog, or loads anything."""
    context = browser.new_context(offline=True)
    context.set_default_timeout(10_000)
    problems = []
    context.on("weberror", lambda error: problems.append(error.error))
    context.on("console", lambda message: problems.append(message.text))
    context.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
    context.on("request", lambda asked: asked.is_navigation_request() or problems.append(asked.url))

    def opened(*flags):
        page = context.new_page()
        page.goto(exported(gtime, "run.html", *flags).as_uri())
        return page

    yield opened
    context.close()
    assert problems == []


@pytest.fixture
def page(trained, open_page):
    return open_page()


def names_in(page):
    return page.locator("#table tbody td:first-child").all_text_contents()


def picture_of(page, canvas):
    return page.evaluate("id => document.getElementById(id).toDataURL()", canvas)


def readouts(page, pattern):
    """What the timeline says as the pointer moves over all of it, if it matches."""
    return page.evaluate(
        """pattern => {
            const canvas = document.getElementById("tracks"), said = new Set();
            const box = canvas.getBoundingClientRect();
            for (let clientY = box.top + 5; clientY < box.bottom; clientY += 11)
                for (let clientX = box.left; clientX < box.right; clientX += 3) {
                    canvas.dispatchEvent(new PointerEvent("pointermove", { clientX, clientY }));
                    said.add(document.getElementById("hovered").textContent);
                }
            return [...said].filter((text) => text.match(pattern));
        }""",
        pattern,
    )


def test_it_opens_on_the_step_the_findings_and_a_typical_step(cuda_steps, open_page):
    cuda_steps.run(LOOP)
    report, page = cuda_steps.report(), open_page()
    assert f"median of {report['steps']['count']}" in page.text_content("#step")
    assert re.search("Kernels.*Idle", page.text_content("#parts"))
    advice = page.locator("#findings .advice").all_text_contents()
    assert advice and advice == [finding["advice"] for finding in report["findings"]]
    parts = ("#step", "#findings", "#timeline", "#kernels")
    tops = [page.locator(part).bounding_box()["y"] for part in parts]
    assert tops == sorted(tops)
    assert "with 12 launches" in page.text_content("#timeline-note")
    assert readouts(page, "synchronize at .*cpp") and readouts(page, "call that launched gemm")
    assert "Per step" in page.text_content("#table thead")


def test_buttons_lead_to_a_slow_step_and_to_the_whole_run(cuda_steps, open_page):
    cuda_steps.run(LOOP)
    page = open_page()
    assert not readouts(page, "set_up")
    page.get_by_role("button", name="Slow step").click()
    assert readouts(page, ": Slow step") and readouts(page, ": save")
    page.get_by_role("button", name="Whole run").click()
    assert readouts(page, "set_up")
    assert page.text_content("#timeline [aria-pressed=true]") == "Whole run"


def test_launches_that_were_not_timed_are_drawn_as_estimates(cuda_steps, open_page):
    cuda_steps.run(LOOP, "--sample", 20)
    page = open_page()
    assert "were not timed" in page.text_content("#timeline-note")
    assert readouts(page, "^Not timed; about .*: (gemm|relu)")


def test_the_hosts_track_has_the_line_of_python(gtime, open_page):
    line = record_python_loop(gtime)
    page = open_page()
    page.click("#zoom-all")
    assert readouts(page, f"^Sampled.*{line}")


def test_without_a_step_it_opens_on_the_active_time_and_the_whole_run(cuda_steps, open_page):
    cuda_steps.run(f"launch=one,1,{MS} launch=other,1,{MS}")
    page = open_page()
    assert page.text_content("#step-title") == "Active"
    assert page.text_content("#timeline [aria-pressed=true]") == "Whole run"
    assert page.is_hidden("#zoom-typical") and page.is_hidden("#zoom-slow")


def test_a_run_without_the_hosts_calls_still_has_its_step(cuda_steps, open_page):
    cuda_steps.run(LOOP)
    files = cuda_steps.gtime.files("*.gtime-calls")
    for file in files:
        file.unlink()
    page = open_page()
    assert files and page.text_content("#step-title") == "Step"
    assert readouts(page, ": gemm") and not readouts(page, "synchronize")


def test_the_table_is_sorted_and_searched(page):
    assert "simulated" in page.text_content("#caveats")
    assert "Launches42of 3 kernels" in page.text_content("#headline")
    assert names_in(page)[0] == "gemm"
    page.get_by_role("button", name="Launches", exact=True).click()
    assert names_in(page)[:3] == ["relu", "gemm", "reduce"]
    page.keyboard.press("/")
    page.keyboard.type(" RE")
    assert names_in(page) == ["relu", "reduce"]
    assert page.text_content("#detail-name") == "relu"
    page.keyboard.type("d|gemm")
    page.keyboard.press("ArrowDown")
    assert (names_in(page), page.text_content("#detail-name")) == (["gemm", "reduce"], "gemm")


def test_the_keyboard_chooses_a_kernel_and_its_charts(page):
    before = [picture_of(page, chart) for chart in ("distribution", "trend")]
    page.focus("#search")
    while page.evaluate("document.activeElement.tagName") != "TR":
        page.keyboard.press("Tab")
    page.keyboard.press("ArrowDown")
    assert page.text_content("#detail-name") == names_in(page)[1]
    assert not {picture_of(page, chart) for chart in ("distribution", "trend")} & set(before)


def test_warm_up_shows_in_the_time_over_the_run(cuda_steps, open_page):
    cuda_steps.run(f"launch=work,5,{3 * MS} launch=work,30,{MS}")
    caption = open_page().text_content("#trend-caption")
    assert [round(float(ms)) for ms in re.findall(r"([\d.]+) ms", caption)][:1] == [3]
    assert re.search(r"last (1\.0\d ms|9\d\d µs)", caption)


def test_the_timeline_zooms_and_names_flags_that_export_what_it_shows(page, open_page):
    page.click("#zoom-all")
    whole = page.text_content("#timeline-note")
    page.focus("#tracks")
    for key in ("+", "+", "ArrowLeft"):
        page.keyboard.press(key)
    zoomed = page.text_content("#timeline-note")
    page.keyboard.press("Home")
    assert zoomed != whole == page.text_content("#timeline-note")
    flags = re.search(r"--from \S+ --to \S+s", zoomed)[0].split()
    assert "is cut" in open_page(*flags).text_content("#caveats")


def test_a_frame_widens_and_leads_to_its_kernel(page):
    frames = page.locator("#frames button")
    frames.filter(has_text="backward").press("Enter")
    assert frames.all_text_contents() == ["All kernels and copies", "step", "backward", "reduce"]
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    assert page.text_content("#detail-name") == "reduce"


def test_the_flame_graph_shows_call_sites(cuda_steps, open_page):
    # A lone launch may be polled, and a site whose only end was missed has no width.
    cuda_steps.run(["push=step", *["sites"] * 10, "pop"], "--stacks")
    page = open_page()
    page.get_by_role("button", name="Site").click()
    assert page.locator("#frames button").filter(has_text=".cpp:").count() == 3


def test_the_theme_follows_the_system_and_the_button(page):
    def brightness():
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(re.search(r"\d+", colour)[0])

    assert brightness() > 200
    page.emulate_media(color_scheme="dark")
    page.get_by_role("button", name="Light").wait_for()
    assert brightness() < 50
    page.click("#theme")
    assert brightness() > 200


def test_a_phone_needs_no_sideways_scrolling(page):
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page.set_viewport_size({"width": 100, "height": 800})
    page.click("#theme")


def test_ranks_stand_side_by_side(gtime, open_page):
    record_ranks(gtime, *(f"launch=work,{count},{MS}" for count in (10, 20, 10)))
    rows = open_page().locator("#ranks tbody tr")
    assert [text[:6] for text in rows.all_text_contents()] == ["rank 0", "rank 1", "rank 2"]
    excess = [
        float(cell.strip("%\N{MINUS SIGN}"))
        for cell in rows.locator("td:nth-child(4)").all_text_contents()
    ]
    assert excess.index(max(excess)) == 1


def test_hostile_names_are_only_text(gtime, open_page):
    record_hostile(gtime)
    page = open_page()
    assert (page.locator("img, a").count(), page.locator("script").count()) == (0, 2)
    assert len(names_in(page)) == len(HOSTILE)
    labels = page.locator("#frames button").all_text_contents()
    assert all(any(label.startswith(text) for label in labels) for text in KEPT)


def test_a_run_with_no_launch_says_so(gtime, open_page):
    gtime.run(["true"])
    assert "no kernel launch" in open_page().text_content("#caveats").lower()


def test_the_typical_step_of_a_long_run_has_single_launches(cuda_steps, open_page):
    cuda_steps.run(1_500 * "launch=one,30,2000 launch=other,20,2000 sync ")
    page = open_page()
    assert readouts(page, ": other") and not readouts(page, "^[^:]*: \\d+ merged")
    page.click("#zoom-all")
    assert "are merged" in page.text_content("#timeline-note")


def test_a_large_run_is_thinned_and_says_how(gtime, open_page):
    make_large_run(gtime, 400_000, 3_000)
    page = open_page()
    assert (gtime.folder / "run.html").stat().st_size < 5_000_000
    assert len(names_in(page)) == 2_000
    assert "smallest are only in other formats" in page.text_content("#matches")
    page.click("#zoom-all")
    assert "are merged" in page.text_content("#timeline-note")

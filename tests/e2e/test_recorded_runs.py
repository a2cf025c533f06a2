"""The run that the first release recorded on an H200 opens whole, with that release's figures."""

import json
import shutil
from pathlib import Path

import pytest
from exports import assert_totals, ns, of_category, sums_by_name, trace_events

pytestmark = [pytest.mark.simulator_only, pytest.mark.commands_only]

EXAMPLE = Path(__file__).parents[2] / "examples/train.gtime"
FIRST_REPORT = Path(__file__).with_name("train_report.json")
# Sentences may be reworded, and the run is read under another name.
FREE_KEYS = {"text", "warnings", "notes", "folder", "folders"}


@pytest.fixture
def recorded(gtime):
    shutil.copytree(EXAMPLE, gtime.folder / gtime.RUN)
    return gtime


def assert_holds(now, first, place):
    """Keys may be added, and no others may change."""
    if isinstance(first, dict):
        assert first.keys() <= now.keys(), place
        for key in first.keys() - FREE_KEYS:
            assert_holds(now[key], first[key], f"{place}.{key}")
    elif isinstance(first, list):
        for number, pair in enumerate(zip(now, first, strict=True)):
            assert_holds(*pair, f"{place}[{number}]")
    else:
        assert now == (pytest.approx(first) if isinstance(first, float) else first), place


def test_its_report_has_every_key_and_figure(recorded):
    report, first = recorded.report(), json.loads(FIRST_REPORT.read_text())
    # Findings are judgements, which may get better.
    assert first.pop("findings")[0].keys() <= report["findings"][0].keys()
    assert_holds(report, first, "report")


def test_its_steps_are_found_from_its_timeline(recorded):
    report = recorded.report()
    assert report["steps"]["count"] in range(7, 11)
    assert (report["findings"][0]["kind"], report["waits"]) == ("no_tensor_cores", [])


def test_its_timeline_has_every_launch(recorded):
    launches = of_category(trace_events(recorded), "kernel")
    sums = sums_by_name((each["name"], ns(each["dur"])) for each in launches)
    assert_totals(sums, recorded.report().kernels())


def test_its_ranges_and_sites_need_none_of_the_programs_files(recorded):
    table = recorded.table("--by", "range,site")
    assert all(text in table for text in ("forward", "backward", "replays", "train.py:"))


@pytest.mark.parametrize("name", ["{} (1)", "._{}"], ids=["second copy", "macOS"])
def test_a_file_that_copying_has_added_changes_nothing(recorded, name):
    before = recorded.report()
    (totals,) = recorded.files("*.gtime-totals")
    content = totals.read_bytes() if name.endswith(")") else b"attributes"
    totals.with_stem(name.format(totals.stem)).write_bytes(content)
    assert recorded.report() == before
    test_its_timeline_has_every_launch(recorded)


def test_a_file_that_was_appended_to_itself_counts_once(recorded):
    before = recorded.report()
    (totals,) = recorded.files("*.gtime-totals")
    totals.write_bytes(totals.read_bytes() * 2)
    report = recorded.report()
    assert (report.launches(), report["complete"]) == (before.launches(), False)


def test_missing_totals_are_named_and_not_taken_for_an_empty_run(recorded):
    (totals,) = recorded.files("*.gtime-totals")
    totals.unlink()
    assert recorded.report()["warnings"] == [f"{totals.name} is gone; its launches are missing"]


def test_an_export_goes_on_past_an_unreadable_timeline(recorded):
    (segment,) = recorded.files("*.gtime-timeline")
    segment.unlink()
    segment.mkdir()
    result = recorded.execute([recorded.tool, "export", "-o", "run.sqlite", recorded.RUN])
    assert result.says("unreadable") and (recorded.folder / "run.sqlite").exists()

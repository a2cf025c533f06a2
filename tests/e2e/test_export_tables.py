"""The tables, read by Python's csv and sqlite3, GitHub's Markdown renderer and flamegraph.pl."""

import contextlib
import csv
import io
import re
import sqlite3
import statistics
from pathlib import Path
from xml.etree import ElementTree

import pytest
from exports import (
    GRAPH,
    HOSTILE,
    KEPT,
    LOOP,
    TRAINING,
    assert_totals,
    export,
    exported,
    record_hostile,
    record_ranks,
    sums_by_name,
)
from timeline import read_timeline

pytestmark = [pytest.mark.simulator_only, pytest.mark.commands_only]

DOCS = Path(__file__).resolve().parents[2] / "docs"
FLAME_GRAPH = Path("/usr/share/perl5/Devel/NYTProf/flamegraph.pl")


def text_of(gtime, format_name, *flags):
    return export(gtime, "--format", format_name, *flags).stdout


def rows_of(gtime, format_name, *flags):
    return list(csv.DictReader(io.StringIO(text_of(gtime, format_name, *flags)), strict=True))


def database_of(gtime):
    return contextlib.closing(sqlite3.connect(exported(gtime, "run.sqlite")))


def rendered(markdown):
    import cmarkgfm

    unsafe = cmarkgfm.cmark.Options.CMARK_OPT_UNSAFE
    html = cmarkgfm.github_flavored_markdown_to_html(markdown, options=unsafe)
    return ElementTree.fromstring(f"<body>{html}</body>")


def cells_of(table):
    return [["".join(cell.itertext()) for cell in row] for row in table.iter("tr")]


def test_csv_has_the_documented_columns_and_the_reports_figures(trained):
    report, rows = trained.report(), rows_of(trained, "csv")
    assert f"\n{','.join(rows[0])}\n" in (DOCS / "reference/exports.md").read_text()
    for row, expected in zip(rows, report["kernels"] + report["copies"], strict=True):
        for key in ("name", "kind", "launches", "total_ns", "median_ns", "stddev_ns"):
            assert row[key] == str(expected[key])
        for key in ("reading_error_ns", "concurrent_ns"):
            assert row[key] == str(expected[key])
        assert row["simulated"] == "true"
    assert sum(float(row["share"] or 0) for row in rows) == pytest.approx(1, abs=0.001)


def test_csv_has_columns_for_what_it_is_split_by(trained):
    rows = rows_of(trained, "csv", "--by", "range,shape,stream,device,graph,site")
    (gemm,) = (row for row in rows if row["name"] == "gemm")
    assert [gemm[key] for key in ("range", "grid_x", "device")] == ["step/forward", "1", "0"]
    assert gemm["pid"].isdigit() and gemm["stream"].isdigit()


@pytest.mark.parametrize(
    ("format_name", "header", "keys"),
    [
        (
            "nsys-csv",
            "Time (%),Total Time (ns),Instances,Avg (ns),Med (ns),Min (ns),Max (ns),"
            "StdDev (ns),Name",
            ["Instances", "Total Time (ns)", "Time (%)", "Max (ns)", "StdDev (ns)"],
        ),
        (
            "rocprof-csv",
            '"Name","Calls","TotalDurationNs","AverageNs","Percentage","MinNs","MaxNs","StdDev"',
            ["Calls", "TotalDurationNs", "Percentage", "MaxNs", "StdDev"],
        ),
    ],
)
def test_the_vendors_summaries_have_their_columns(cuda_steps, format_name, header, keys):
    gtime = cuda_steps.gtime
    cuda_steps.run("launch=uneven,5,1000000 launch=uneven,5,3000000 " + TRAINING)
    report, entries = gtime.report(), read_timeline(gtime.folder / gtime.RUN)
    assert text_of(gtime, format_name).splitlines()[0] == header
    for row, ours in zip(rows_of(gtime, format_name), report["kernels"], strict=True):
        times = [entry.duration_ns for entry in entries if entry.kernel == row["Name"]]
        percent = 100 * ours["total_ns"] / report["total_ns"]
        expected = [
            ours["launches"],
            ours["total_ns"],
            percent,
            max(times),
            statistics.stdev(times),
        ]
        assert [float(row[key]) for key in keys] == pytest.approx(expected, abs=1)


@pytest.mark.parametrize("format_name", ["csv", "nsys-csv", "rocprof-csv"])
def test_no_cell_is_a_formula(gtime, format_name):
    record_hostile(gtime)
    rows = rows_of(gtime, format_name, *(["--by", "range"] if format_name == "csv" else []))
    assert not [cell for row in rows for cell in row.values() if re.match(r"\s*[=+\-@]", cell)]
    names = [row.get("name") or row["Name"] for row in rows]
    assert len(names) == len(HOSTILE)
    assert all(any(text in name for name in names) for text in KEPT)


def test_markdown_has_the_tables_rows_and_its_footer(trained):
    page = rendered(text_of(trained, "markdown", "--top", 2))
    kernels, copies = map(cells_of, page.iter("table"))
    assert [row[-1] for row in kernels] == ["Kernel", *trained.report().names()[:2]]
    assert (kernels[1][kernels[0].index("Launches")], len(copies)) == ("12", 3)
    lead, footer = (block.text for block in page.findall("pre/code"))
    assert "idle" in lead and "simulated" in footer


def test_markdown_makes_no_markup_of_names(gtime):
    record_hostile(gtime)
    comparison = gtime.execute([gtime.tool, "diff", "--format", "markdown", gtime.RUN, gtime.RUN])
    for markdown in (
        text_of(gtime, "markdown", "--by", "range", "--full-names"),
        comparison.stdout,
    ):
        page = rendered(markdown)
        plain = {"body", "h3", "p", "pre", "code", "table", "thead", "tbody", "tr", "th", "td"}
        assert {element.tag for element in page.iter()} <= plain
        assert len(cells_of(page.findall("table")[-1])) == 1 + len(HOSTILE)
    names = [row[-1] for row in cells_of(rendered(text_of(gtime, "md", "--full-names")))]
    assert all(any(name.startswith(text) for name in names) for text in KEPT)


def test_the_database_has_each_launch_with_its_origin(gtime):
    record_ranks(gtime, TRAINING, TRAINING)
    report = gtime.report()
    rows = report["kernels"] + report["copies"]
    with database_of(gtime) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert database.execute("PRAGMA foreign_key_check").fetchall() == []
        assert_totals(
            sums_by_name(database.execute("SELECT name, duration_ns FROM launches")), rows
        )
        for key in ("total_ns", "reading_error_ns", "concurrent_ns"):
            totals = dict(database.execute(f"SELECT name, {key} FROM kernels"))
            assert totals == {row["name"]: row[key] for row in rows}
        origins = "SELECT DISTINCT rank, range_path, grid_x FROM launches WHERE name = 'reduce'"
        assert sorted(database.execute(origins)) == [(rank, "step/backward", 1) for rank in (0, 1)]


def test_the_database_has_the_reports_steps_findings_and_waits(cuda_steps):
    cuda_steps.run(LOOP)
    report = cuda_steps.report()
    with database_of(cuda_steps.gtime) as database:
        steps = database.execute("SELECT COUNT(*), SUM(slow), SUM(duration_ns) FROM steps")
        assert [*steps.fetchone()] == [
            report["steps"][key] for key in ("count", "slow", "total_ns")
        ]
        for table, keys in (
            ("findings", ("kind", "text", "advice", "at_stake_ns")),
            ("waits", ("call", "calls", "total_ns", "max_ns")),
        ):
            rows = database.execute(f"SELECT {', '.join(keys)} FROM {table}").fetchall()
            assert rows and rows == [tuple(each[key] for key in keys) for each in report[table]]


def test_the_databases_page_has_its_columns_and_its_queries_run(cuda_steps):
    cuda_steps.run(TRAINING + GRAPH + LOOP)
    page = (DOCS / "reference/sqlite.md").read_text()
    with database_of(cuda_steps.gtime) as database:
        for kind, name in database.execute("SELECT type, name FROM sqlite_master").fetchall():
            pattern = rf"\| `{name}` \|.*" if kind == "table" else r"(?s)## The view.*## Tables"
            documented = re.findall(r"`(\w+)`", re.search(pattern, page)[0])
            assert {row[1] for row in database.execute(f"PRAGMA table_info({name})")} <= {
                *documented
            }
        queries = re.findall(r"(?s)```sql\n(.*?)```", page)
        assert queries and all(database.execute(query).fetchall() for query in queries)


def test_the_database_keeps_hostile_names_as_values(gtime):
    record_hostile(gtime)
    with database_of(gtime) as database:
        pairs = database.execute("SELECT DISTINCT name, range_path FROM launches").fetchall()
    assert all(any(name.startswith(text) for name, _ in pairs) for text in KEPT)
    assert all(name == label for name, label in pairs)


def flame_frames(gtime, lacks):
    """Nanoseconds by the frames' names."""
    if not FLAME_GRAPH.exists():
        lacks("flamegraph.pl")
    drawn = gtime.execute(["perl", FLAME_GRAPH], stdin=text_of(gtime, "folded"))
    assert drawn.stderr == ""
    titles = ElementTree.fromstring(drawn.stdout).iter("{http://www.w3.org/2000/svg}title")
    matches = [re.fullmatch(r"(.*) \(([\d,]+) samples, .*%\)", title.text) for title in titles]
    return sums_by_name((match[1], int(match[2].replace(",", ""))) for match in matches)


@pytest.mark.unsanitized
@pytest.mark.viewer
def test_a_flame_graph_has_the_time_of_each_range(trained, lacks):
    frames, report = flame_frames(trained, lacks), trained.report("--by", "range")
    (forward,) = (each for each in report["ranges"] if each["label"] == "forward")
    assert frames["forward"] == pytest.approx(forward["total_ns"], abs=2)
    assert frames["gemm"] == report.row("gemm")["total_ns"]
    assert frames["GPU time [simulated]"] == frames["step"]


@pytest.mark.unsanitized
@pytest.mark.viewer
def test_no_name_splits_a_stack_or_passes_for_its_count(gtime, lacks):
    record_hostile(gtime)
    assert [line.count(";") for line in text_of(gtime, "folded").splitlines()] == [2] * len(HOSTILE)
    total_ns = gtime.report()["total_ns"]
    assert flame_frames(gtime, lacks)["all"] == pytest.approx(total_ns, abs=len(HOSTILE))

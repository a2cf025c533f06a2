"""What gtime report shows of a run, whole or damaged."""

import contextlib
import os
import pty

import pytest
from harness import BATCH, MS, US, assert_timed, kernel, near

pytestmark = pytest.mark.simulator_only

ERROR_STATUS = 2
ESCAPE = "\x1b["
FUNCTORS = ["AddFunctorOfTwoTensors", "MulFunctorOfTwoTensors"]
# void at::native::vectorized_elementwise_kernel<4, at::native::FUNCTOR<float>>(int)
ELEMENTWISE = "_ZN2at6native29vectorized_elementwise_kernelILi4ENS0_22{}IfEEEEvi"


@pytest.fixture
def ranked(gtime):
    """A run in which total, launch count, single time and name each give another order."""
    gtime.run(
        gtime.kernels(
            kernel("common", 60, 100 * US),
            kernel("bulk", 30, 2 * MS),
            kernel("slowest", 3, 9 * MS),
        )
    )
    return gtime


@pytest.fixture
def long_names(gtime):
    gtime.run(gtime.kernels(*(kernel(ELEMENTWISE.format(functor)) for functor in FUNCTORS)))
    return gtime


def table_on_terminal(gtime, env):
    reader, terminal = pty.openpty()
    with gtime.start([gtime.tool, "report"], {"TERM": "xterm", **env}, terminal) as process:
        os.close(terminal)
        assert process.finish().status == 0
    text = b""
    # A terminal that nothing holds open ends with an error.
    with open(reader, "rb", buffering=0) as screen, contextlib.suppress(OSError):
        while more := screen.read(4096):
            text += more
    return text.decode()


def test_json_holds_the_times_and_the_details_of_the_run(gtime):
    command = gtime.kernels(kernel("work", 90, 100 * US), kernel("work", 10, 3 * MS))
    gtime.run(command, "--skip", 0, "--keep-arguments")
    report = gtime.report()
    assert (report["schema"], report["state"], report["complete"]) == (1, "finished", True)
    row = report.row("work")
    assert (row["mangled"], row["kind"], row["launches"]) == ("work", "kernel", 100)
    assert (row["median_ns"], row["p99_ns"]) == (near(100 * US), near(3 * MS))
    assert row["min_ns"] <= row["median_ns"] < row["mean_ns"] < row["p99_ns"] <= row["max_ns"]
    assert row["total_ns"] == report["total_ns"] == near(39 * MS, 0.25)
    exact = row["timed"] == row["launches"]
    only_readings = row["total_ci95_ns"] == row["reading_error_ns"]
    assert (not row["estimated"], only_readings, not report["warnings"]) == (exact,) * 3

    run, (device,), (process,) = report["run"], report["devices"], report["processes"]
    assert run["command"] == process["command"] == [str(word) for word in command]
    assert (run["exit_code"], run["simulated"], run["settings"]) == (0, True, {"skip": "0"})
    assert run["wall_ns"] > row["total_ns"]
    assert (device["index"], device["driver_version"]) == (0, "CUDA 13.0")
    assert device["uuid"].startswith("GPU-")


@pytest.mark.parametrize(
    ("flags", "order"),
    [
        ("", "bulk slowest common"),
        ("--sort launches", "common bulk slowest"),
        ("--sort mean", "slowest bulk common"),
        ("--sort median", "slowest bulk common"),
        ("--sort name", "bulk common slowest"),
        ("--top 2", "bulk slowest"),
        ("--sort launches --top 1", "common"),
    ],
)
def test_json_and_table_are_sorted_and_cut_alike(ranked, flags, order):
    names = order.split()
    assert ranked.report(*flags.split()).names() == names
    rows = ranked.table(*flags.split()).splitlines()[1:]
    assert [row.split()[-1] for row in rows[: len(names)]] == names
    assert ("more row" in rows[len(names)]) == ("--top" in flags)


def test_a_report_takes_the_name_filters(ranked):
    report = ranked.report("--include", "BULK|slow", "--exclude", "*est")
    assert (report.names(), report["total_ns"]) == (["bulk"], report.row("bulk")["total_ns"])
    assert report.all_launches() == {"common": 60, "bulk": 30, "slowest": 3}
    assert "matched no" in ranked.table("--include", "absent")


@pytest.mark.parametrize("flags", [["--exclude", "long"], ["--include", "brief"]])
def test_a_kernel_that_a_report_filters_out_leaves_no_time_in_its_graph(cuda_steps, flags):
    cuda_steps.run(f"capture launch=long,2,{MS} launch=brief,1,{300 * US} captured replay=200")
    whole, report = cuda_steps.report(), cuda_steps.report(*flags)
    unexplained_ns = whole.row("graph #1")["total_ns"]
    assert report["total_ns"] == near(whole.row("brief")["total_ns"] + unexplained_ns)
    assert report["graphs"][0]["instrumented"] == whole["graphs"][0]["instrumented"] > 0


def test_the_table_has_its_columns_and_its_footer(ranked):
    table = ranked.table()
    header, first_row = table.splitlines()[:2]
    assert " ".join(header.split()) == "Share Total Launches Mean Median p99 Max Kernel"
    assert "30" in first_row.split()
    for text in ("in 93 launches", "simulated", "Not timed", f"gtime report {ranked.RUN}"):
        assert text in table


@pytest.mark.parametrize(
    ("key", "title", "launches"),
    [
        ("shape", "Grid", [BATCH, 2 * BATCH]),
        ("device", "Device", [BATCH, 2 * BATCH]),
        ("stream", "Stream", [BATCH, 2 * BATCH]),
        ("process", "Process", [3 * BATCH]),
        ("shape,device", "Grid", [BATCH] * 3),
    ],
)
def test_by_splits_a_kernels_row(gtime, key, title, launches):
    gtime.run(gtime.kernels(kernel("work"), kernel("work", blocks=64), kernel("work", device=1)))
    rows = gtime.report("--by", key).rows("work")
    assert sorted(row["launches"] for row in rows) == launches
    assert len({str([row[each] for each in key.split(",")]) for row in rows}) == len(rows)
    assert title in gtime.table("--by", key).splitlines()[0]


@pytest.mark.parametrize("columns", [60, 80, 120])
def test_the_table_fits_and_still_tells_kernels_apart(long_names, columns):
    table = long_names.table(env={"COLUMNS": columns})
    assert max(map(len, table.splitlines())) <= columns
    assert all(functor[:10] in table for functor in FUNCTORS)


def test_full_names_are_not_shortened(long_names):
    table = long_names.table("--full-names", env={"COLUMNS": 60})
    assert [name in table for name in long_names.report().names()] == [True, True]


def test_colour_only_on_a_terminal(gtime):
    gtime.run(gtime.kernels())
    assert ESCAPE in table_on_terminal(gtime, {})
    plain = gtime.execute([gtime.tool, "report", gtime.RUN], {"TERM": "xterm"}).stdout
    assert ESCAPE not in plain
    assert table_on_terminal(gtime, {"NO_COLOR": 1}).splitlines() == plain.splitlines()


def flip_a_byte(data):
    middle = len(data) // 2
    return data[:middle] + bytes([data[middle] ^ 0xFF]) + data[middle + 1 :]


@pytest.mark.parametrize(
    ("spoil", "warning"),
    [
        (flip_a_byte, "is damaged"),
        (lambda data: data[:-3], "incomplete"),
        (lambda data: data[: len(data) // 2], "incomplete"),
        (lambda data: b"", "is damaged"),
    ],
    ids=["flipped byte", "end cut off", "half cut off", "emptied"],
)
def test_a_spoilt_process_file_is_reported_and_the_rest_shown(gtime, spoil, warning):
    gtime.run(gtime.scenario("spawned_child"))
    child = gtime.report("--by", "process").row("child")["process"]["pid"]
    (file,) = gtime.files(f"*-{child}-*.gtime-totals")
    file.write_bytes(spoil(file.read_bytes()))
    report = gtime.report()
    assert not report["complete"]
    assert any(warning in text for text in report["warnings"])
    assert_timed(report.row("parent"), 2 * BATCH)
    assert "Warning" in gtime.table()


def test_a_run_without_its_manifest_and_timeline_is_still_shown(gtime):
    gtime.run(gtime.kernels())
    for file in gtime.files("gtime.run") + gtime.files("*.gtime-timeline"):
        file.unlink()
    report = gtime.report()
    assert "gtime.run is missing" in report["warnings"][0]
    assert_timed(report.row("work"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("report", "no run in the current folder"),
        ("report absent", "absent does not exist"),
        ("report .", "holds no run"),
        ("report --format yaml", "--format: 'yaml' is not one of"),
        ("report --format CSV", "use gtime export --format csv"),
        ("report --srot name", "did you mean --sort?"),
        ("reprot", "unknown command 'reprot'"),
    ],
)
def test_bad_requests_are_explained(gtime, arguments, message):
    result = gtime.execute([gtime.tool, *arguments.split()], status=ERROR_STATUS)
    assert (result.stdout, message in result.stderr) == ("", True), result.stderr


@pytest.mark.commands_only
@pytest.mark.parametrize(
    ("command", "default"),
    [("report", "fit the summary"), ("diff", "20, and all in JSON"), ("export", "all in CSV")],
)
def test_the_help_of_top_has_each_commands_own_default(gtime, command, default):
    assert default in " ".join(gtime.execute([gtime.tool, command, "--help"]).stdout.split())

"""Copies and memsets, and the busy and idle time that they and the kernels leave."""

import pytest
from harness import BATCH, KERNEL_NS, MS, POLLED, bracketed, near

MIB = 1 << 20
SIMULATED_GB_PER_S = 50
TO_DEVICE = "Memcpy HtoD (Pageable -> Device)"
PINNED_TO_DEVICE = "Memcpy HtoD (Pinned -> Device)"
ON_DEVICE = "Memcpy DtoD (Device -> Device)"
MEMSET = "Memset (Device)"


def bytes_by_name(report):
    return {row["name"]: row["bytes"] for row in report["copies"]}


@pytest.mark.parametrize("waits", [0, 1])
def test_each_direction_has_a_row_apart_from_the_kernels(steps, waits):
    ends = [
        ("pageable", "device"),
        ("pinned", "device"),
        ("device", "pageable"),
        ("device", "pinned"),
    ]
    copies = [f"copy={source},{to},1000,3,{waits}" for source, to in [*ends, ("device", "device")]]
    steps.run([*copies, "fill=4000,3", "launch=work"])
    report = steps.report()
    assert {
        (row["kind"], row["direction"], row["source"], row["destination"]): row["bytes"]
        for row in report["copies"]
    } == {
        ("copy", "host_to_device", "pageable", "device"): 3000,
        ("copy", "host_to_device", "pinned", "device"): 3000,
        ("copy", "device_to_host", "device", "pageable"): 3000,
        ("copy", "device_to_host", "device", "pinned"): 3000,
        ("copy", "device_to_device", "device", "device"): 3000,
        ("memset", None, None, "device"): 12000,
    }
    assert [bracketed(row) for row in report["copies"]] == [3] * 6
    assert (report["launches"], report["total_ns"]) == (BATCH, report.row("work")["total_ns"])
    assert (report["copy_totals"]["launches"], report["copy_totals"]["bytes"]) == (18, 27000)


@pytest.mark.simulator_only
def test_a_copy_between_devices(steps):
    steps.run("copy=device,peer,1000")
    assert steps.report().copy("Memcpy PtoP (Device -> Device)")["direction"] == "peer_to_peer"


@pytest.mark.simulator_only
def test_bandwidth(steps):
    result = steps.run(f"copy=pinned,device,{8 * MIB}", "--by", "shape")
    row = steps.report("--by", "shape").copy(PINNED_TO_DEVICE)
    assert row["median_ns"] == near(8 * MIB / SIMULATED_GB_PER_S)
    assert row["gb_per_s"] == pytest.approx(BATCH * 8 * MIB / row["total_ns"], rel=1e-4)
    assert row["shape"] == {"min_bytes": 8 * MIB, "max_bytes": 16 * MIB - 1, "may_wait": False}
    assert all(map(result.says, ["GB/s", "72.0 MiB", "≥8.00 MiB", PINNED_TO_DEVICE]))
    assert not result.says("no kernel launch was seen")


def test_the_work_that_a_waiting_copy_waits_for_is_not_its_time(steps):
    steps.run(["launch=work,1,50000000", "copy=device,pageable,1000,1"] * 3)
    assert steps.report()["copies"][0]["min_ns"] < 5 * MS


@pytest.mark.parametrize(
    ("route", "stream"), [("linked", "legacy"), ("legacy", "legacy"), ("per_thread", "per_thread")]
)
def test_each_form_of_the_driver(gtime, route, stream):
    gtime.run([gtime.program("entry_points"), "transfers", route])
    report = gtime.report("--by", "stream")
    assert bytes_by_name(report) == {
        TO_DEVICE: 15,
        "Memcpy DtoH (Device -> Pageable)": 7,
        ON_DEVICE: 1,
        MEMSET: 15,
    }
    assert {row["stream"]["kind"] for row in report["copies"]} == {stream}


def test_each_form_of_hip_counts_once_and_leaves_no_error(rocm):
    assert rocm.run_unchanged(rocm.scenario("transfers")).stdout == "0\n"
    report = rocm.report()
    assert bytes_by_name(report) == {
        TO_DEVICE: 31,
        "Memcpy DtoH (Device -> Pinned)": 3,
        "Memcpy DtoH (Device -> Pageable)": 1,
        ON_DEVICE: 15,
        MEMSET: 127,
    }
    assert report["launches"] == 0
    assert bracketed(report["copy_totals"]) == 19


def test_empty_refused_and_captured_copies_do_not_count(steps):
    result = steps.run(
        "copy=pinned,device,0 bad_copy capture fill=64 launch=node,1 captured launch=plain,1"
    )
    assert (result.stdout, steps.report()["copy_totals"]["launches"]) == ("refused\n", 0)


@pytest.mark.simulator_only
def test_no_copies_leaves_them_wholly_alone(gtime):
    command = [gtime.program("entry_points"), "transfers", "linked"]
    plain = gtime.driver_calls(gtime.execute, command)
    assert gtime.driver_calls(gtime.run, command, "--no-copies") == plain


@pytest.mark.simulator_only
def test_the_driver_is_not_asked_where_a_tiny_memset_is(gtime):
    calls = gtime.driver_calls(
        gtime.run, [gtime.program("cuda_steps"), "steps", "fill=4", "fill=4096"]
    )
    assert calls["cuPointerGetAttributes"] == BATCH
    assert gtime.report().copy(MEMSET)["launches"] == 2 * BATCH


def test_no_copies_says_what_idle_then_means(steps):
    steps.run("fill=4096 launch=work", "--no-copies")
    report = steps.report()
    assert report["copies"] == []
    assert "counts as idle" in steps.table() or report["lost"] > 0


def test_the_name_filters_apply(steps):
    result = steps.run("fill=4096 copy=pinned,device,64 launch=work", "--include", "htod")
    assert bytes_by_name(steps.report()) == {PINNED_TO_DEVICE: BATCH * 64}
    assert not result.says("matched no kernel")


@pytest.mark.parametrize("flags", [["--max-overhead", "1%"], ["--sample", "100"]])
def test_under_sampling_the_bytes_stay_exact(steps, flags):
    steps.run("copy=device,device,64,20000", *flags)
    row = steps.report().copy(ON_DEVICE)
    assert (row["launches"], row["bytes"], row["estimated"]) == (20_000, 64 * 20_000, True)
    assert 0 < row["timed"] < 5_000


def test_busy_time_is_the_union_over_streams(steps):
    # Each stream is kept busy, so that no reading depends on the host.
    # One kernel serves both, since a card's driver waits for the first while it loads a second.
    steps.run(
        "launch=a,3,100000000,0 launch=a,3,100000000,1 sync sleep=100 launch=late,1,100000000"
    )
    report = steps.report()
    (use,) = report["activity"]
    assert report["total_ns"] == near(700 * MS)
    assert 390 * MS < use["busy_ns"] < 500 * MS
    assert use["busy_ns"] + use["idle_ns"] == use["span_ns"]
    gap = use["longest_gaps"][0]
    assert (gap["ended_by"], gap["ns"] > 99 * MS, gap["at_ns"] > 290 * MS) == ("late", True, True)
    assert "ended by late" in steps.table()


def test_under_sampling_only_the_busy_time_of_one_stream_is_given(steps):
    steps.run("launch=work,400", "--sample", 10)
    report = steps.report()
    (use,) = report["activity"]
    assert (use["busy_ns"], use["estimated"]) == (report["total_ns"], True)
    assert (use["span_ns"], use["idle_ns"], use["longest_gaps"]) == (None, None, None)
    assert "idle time and gaps need every launch timed" in steps.table()

    steps.run(f"launch=work,400 launch=work,400,{KERNEL_NS},1", "--sample", 10)
    (use,) = steps.report()["activity"]
    assert use["busy_ns"] is None
    assert use["busy_at_least_ns"] < use["busy_at_most_ns"]


def test_with_a_filter_there_is_only_a_lower_bound(steps):
    steps.run("launch=work launch=other", "--exclude", "other")
    (use,) = steps.report()["activity"]
    assert (use["busy_ns"], use["busy_at_most_ns"], use["idle_ns"]) == (None, None, None)
    assert use["busy_at_least_ns"] > 0


def test_sampling_times_the_first_copies_of_each_size(steps):
    steps.run(f"copy=device,device,64,200 copy=device,device,{MIB},2", "--sample", 100_000)
    assert [
        bracketed(row) for row in steps.report("--by", "shape")["copies"] if row["launches"] == 2
    ] == [2]


@pytest.mark.simulator_only
@pytest.mark.parametrize("steps", ["cuda"], indirect=True)
def test_with_one_queue_copies_beside_other_streams_are_timed(steps):
    steps.run("fill=64 launch=work,1,1000,1 fill=64", "--queues", 1)
    row = steps.report().copy(MEMSET)
    assert (row["bytes"], bracketed(row, POLLED)) == (2 * BATCH * 64, 2 * BATCH)


def test_a_gap_that_a_copy_ends_has_its_whole_name(steps):
    result = steps.run("launch=work,1,50000000 sync sleep=100 copy=device,pageable,1000,1")
    assert result.says("ended by Memcpy DtoH (Device -> Pageable)")


@pytest.mark.simulator_only
@pytest.mark.parametrize("joiner", [";", "&"])
def test_the_processes_on_a_device_are_one_entry(steps, joiner):
    command = steps.command(
        "launch=work,1,100000000" if joiner == ";" else "launch=work,1,900000000"
    )
    steps.gtime.run(["sh", "-c", f'"$@" {joiner} "$@"; wait', "-", *command], env=steps.env)
    (use,) = steps.report()["activity"]
    each_ns = [process["busy_ns"] for process in use["processes"]]
    assert (len(each_ns), use["busy_at_most_ns"]) == (2, sum(each_ns))
    if joiner == ";":
        assert (use["busy_ns"], use["idle_ns"]) == (sum(each_ns), use["longest_gaps"][0]["ns"])
    else:
        assert (use["busy_ns"], use["busy_at_least_ns"]) == (None, max(each_ns))
        assert steps.table("--by", "process").count("from first work to last") == 2

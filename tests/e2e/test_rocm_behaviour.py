"""On AMD's real runtimes, a program behaves as it does without gtime."""

import pytest
from harness import BATCH, EVENTS, FILTERED, MS, SAMPLED, US, assert_timed, near, untimed
from rocm import WAIT_IN_THE_QUEUE

# ROCm 5.2 has only events.
with_each_marker = pytest.mark.parametrize(
    ("rocm", "flags"),
    [(5, []), (6, []), (6, EVENTS)],
    ids=["rocm5", "rocm6", "events"],
    indirect=["rocm"],
)


def test_the_last_error_is_the_programs_own(rocm):
    command = rocm.scenario("last_error", rocm.release)
    plain = rocm.execute(command).stdout
    assert "good launch: 0, peek 0, get 0, get 0" in plain
    assert "no kernel: 98, peek 98, get 98, get 0" in plain
    for flags in (FILTERED, SAMPLED, EVENTS, []):
        assert rocm.run(command, *flags).stdout == plain
    # The launches that failed are not counted.
    assert rocm.report().launches() == {"work": 4, "other": 4}


def test_an_error_outlives_a_captured_launch(rocm):
    result = rocm.run_unchanged(rocm.scenario("last_error_in_capture"))
    assert result.stdout.startswith(f"captured: 0, peek {101 if rocm.release == 6 else 0},")
    row = rocm.report().row("other")
    assert (row["launches"], untimed(row)) == (2, {"error_pending": 1})


# ROCm 5 aborts here, with or without gtime.
@pytest.mark.parametrize("rocm", [6], indirect=True)
def test_with_no_device_launches_fail_as_they_would(rocm):
    result = rocm.run_unchanged(rocm.scenario("no_device"), env={"HSA_SIM_DEVICES": 0})
    assert result.stdout.startswith("launch: 100")
    assert "untimed" not in result.stderr
    assert rocm.report()["launches"] == 0


def test_a_capture_gets_no_events_and_its_replays_are_timed(rocm):
    assert rocm.run(rocm.scenario("capture_and_replay"), *EVENTS).stdout == "3 nodes\n"
    report = rocm.report()
    assert report.launches() == {"work": 4 * BATCH, "other": BATCH, "graph #1": BATCH}
    direct, in_graph = sorted(
        rocm.report("--by", "graph").rows("work"), key=lambda row: row["graph"] is not None
    )
    assert_timed(direct, 2 * BATCH)
    assert (in_graph["untimed"], in_graph["total_ns"]) == ({"in_graph": 2 * BATCH}, None)
    # ROCm 6 holds the stream after a graph until a thread of its own has run.
    assert report.row("graph #1")["min_ns"] == near(20 * MS)


def test_destroying_a_stream_ends_its_capture(rocm):
    rocm.run(rocm.scenario("destroy_during_capture"))
    rocm.report().assert_batches(work=1)


@with_each_marker
def test_a_capture_in_another_thread_is_not_spoilt(rocm, flags):
    assert rocm.run(rocm.scenario("beside_a_capture"), *flags).stdout == "last error 0\n2 nodes\n"
    rocm.report().assert_batches(work=2, other=1)


@with_each_marker
def test_the_null_stream_orders_work_as_it_does_without_gtime(rocm, flags):
    for run in (rocm.execute, lambda command, env: rocm.run(command, *flags, env=env)):
        packets = rocm.packets(run, rocm.scenario("null_stream_order"))
        ran = {packet.grid[0]: packet for packet in packets if packet.kernel == "work"}
        assert ran[1].end_ns <= ran[2].start_ns
        assert ran[2].end_ns <= ran[3].start_ns
        assert ran[4].start_ns < ran[1].end_ns
    # The wait for another stream is not in a reading.
    rows = rocm.report("--by", "shape").rows("work")
    readings = {row["shape"]["grid"][0]: row["total_ns"] for row in rows}
    assert (readings[2], readings[3]) == (near(10 * MS), near(10 * MS))


@with_each_marker
def test_timing_adds_no_fences_and_every_wait_keeps_its_own(rocm, flags):
    def fences_after_each_kernel(run):
        packets = rocm.packets(run, rocm.scenario("waits"))
        packets = [packet for packet in packets if packet.queue == packets[0].queue]
        starts = [i for i, packet in enumerate(packets) if packet.kernel == "work"]
        ends = [i for i, packet in enumerate(packets) if packet.kernel == "brief"]
        spans = [packets[start:end] for start, end in zip(starts, ends, strict=True)]
        return [sum(packet.release_fence == "system" for packet in span) for span in spans]

    plain = fences_after_each_kernel(rocm.execute)
    timed = fences_after_each_kernel(lambda command, env: rocm.run(command, *flags, env=env))
    assert len(plain) == 4
    assert min(timed) >= min(plain) > 0
    # ROCm 5.2 has no event without a fence.
    assert timed == plain or rocm.release == 5


def test_events_leave_a_queue_its_room_for_launches_behind_a_wait(rocm):
    command = rocm.scenario("behind_a_wait", 10_000)
    plain = int(rocm.execute(command, env=WAIT_IN_THE_QUEUE).stdout)
    assert int(rocm.run(command, *EVENTS, env=WAIT_IN_THE_QUEUE).stdout) >= plain > 1000
    row = rocm.report().row("work")
    assert (untimed(row).keys(), row["timed"] > 1000) == ({"queue_full"}, True)


@with_each_marker
def test_an_any_order_launch_keeps_its_overlap(rocm, flags):
    command = rocm.scenario("any_order")
    packets = rocm.packets(lambda env: rocm.run(command, *flags, env=env))
    kernels = [packet.kernel for packet in packets]
    # Any barrier between the two would make the second wait for the end of the first.
    ahead = [kernels[i - 1] for i, kernel in enumerate(kernels) if kernel == "other"]
    assert ahead[1:] == ["work"] * (BATCH - 1)

    report = rocm.report()
    assert_timed(report.row("brief"))
    assert (report.row("work")["programmatic"], report.row("other")["programmatic"]) == (0, BATCH)
    has_events = "timestamps" not in report["methods"]
    for name in ("work", "other"):
        assert untimed(report.row(name)) == ({"any_order": BATCH - 1} if has_events else {})


# The runtime has four hardware queues, so eight streams share them.
@pytest.mark.parametrize(
    ("threads", "streams", "kinds"),
    [
        (8, "own", ["created"] * 8),
        (3, "per_thread", ["per_thread"] * 3),
        (3, "shared", ["created"]),
        (2, "ordered", ["created", "legacy"]),
    ],
    ids=["sharing_queues", "per_thread", "shared", "null_and_blocking"],
)
@with_each_marker
def test_no_reading_holds_another_threads_kernel(rocm, flags, threads, streams, kinds):
    launches = 300
    rocm.run(rocm.scenario("threads", threads, streams, launches), *flags)
    rows = rocm.report("--by", "shape,stream").rows("work")
    assert len(rows) == threads
    assert sorted({row["stream"]["id"]: row["stream"]["kind"] for row in rows}.values()) == kinds
    assert [(row["launches"], untimed(row)) for row in rows] == [(launches, {})] * threads
    # While one thread is descheduled with the stream's lock, none of another's launches is timed.
    timed = [row for row in rows if row["timed"] > 0]
    assert timed
    for row in timed:
        ns = row["shape"]["grid"][0] * 100 * US
        # The runtime's barriers between these streams are in a reading.
        assert row["median_ns"] == near(ns, 0.05 if streams == "ordered" else None)
        # Other kernels would add a multiple of 100 µs, and a descheduled thread adds any time.
        other_kernels, rest_ns = divmod(row["max_ns"] - ns, 100 * US)
        assert other_kernels <= 0 or rest_ns > 8 * US


def test_queues_gives_each_stream_its_own(rocm):
    def run(command, env):
        rocm.run(command, "--queues", 9, env=env)

    packets = rocm.packets(run, rocm.scenario("threads", 8, "own", 1))
    assert len({packet.queue for packet in packets if packet.kernel == "work"}) == 8


def test_a_launch_on_another_devices_stream_leaves_the_threads_device(rocm):
    assert rocm.run(rocm.scenario("other_devices_stream")).stdout == "device 0\n"
    report = rocm.report("--by", "device")
    report.assert_batches(work=1, other=1)
    assert [report.row(name)["device"]["index"] for name in ("work", "other")] == [1, 0]
    assert len({device["uuid"] for device in report["devices"]}) == 2


@with_each_marker
def test_streams_that_are_destroyed_with_work_pending(rocm, flags):
    rounds = 40
    # With this, glibc overwrites what is freed, so that a use of it would crash.
    rocm.run(rocm.scenario("destroy_streams", rounds), *flags, env={"MALLOC_PERTURB_": 165})
    rocm.report().assert_batches(work=rounds)
    rows = rocm.report("--by", "stream,device")["kernels"]
    assert sorted(row["device"]["index"] for row in rows) == [0] * 20 + [1] * 20


@pytest.mark.parametrize(
    ("scenario", "batches"),
    [
        ("end_thread", {"work": 1}),
        ("reset_device", {"work": 2, "other": 2}),
        ("reload_module", {"work": 2, "other": 2}),
    ],
    ids=["thread", "device", "module"],
)
@with_each_marker
def test_the_end_of_what_a_launch_used(rocm, flags, scenario, batches):
    rocm.run(rocm.scenario(scenario), *flags, env={"MALLOC_PERTURB_": 165})
    rocm.report().assert_batches(**batches)


@pytest.mark.parametrize(("how", "batches"), [("return", 1), ("_exit", 1), ("handler", 2)])
@with_each_marker
def test_exit_with_work_pending(rocm, flags, how, batches):
    rocm.run(rocm.scenario("exit_with_work_pending", how), *flags)
    report = rocm.report()
    assert report["complete"]
    assert report.row("other")["total_ns"] == near(50 * MS)
    assert_timed(report.row("work"), batches * BATCH)

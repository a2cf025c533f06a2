"""Any number of threads and streams, whose order the shim leaves as it is."""

import pytest
from harness import BATCH, HOUR, KERNEL_NS, MS, POLLED, assert_timed, bracketed, near


@pytest.mark.parametrize(
    ("streams", "kinds"),
    [("own", ["created"] * 6), ("per_thread", ["per_thread"] * 6), ("shared", ["created"])],
    ids=["own", "per_thread", "shared"],
)
def test_threads_launching_at_once(gtime, streams, kinds):
    threads, launches = 6, 100
    gtime.run(gtime.scenario("threads", streams, threads, launches))
    report = gtime.report()
    assert_timed(report.row("even"), threads // 2 * launches, KERNEL_NS, POLLED)
    assert_timed(report.row("odd"), threads // 2 * launches, 2 * KERNEL_NS, POLLED)
    rows = gtime.report("--by", "stream")["kernels"]
    assert list({row["stream"]["id"]: row["stream"]["kind"] for row in rows}.values()) == kinds


def test_short_lived_threads_hand_back_their_events(gtime):
    # Each thread takes events for 16 launches, so the pool would run dry if it kept them.
    threads = 200
    gtime.run(gtime.scenario("short_lived_threads", threads), "--pool-size", 4 * threads)
    # Only a launch's own thread places its stop before a synchronise, so the last is polled.
    assert_timed(gtime.report().row("work"), threads, chance=POLLED)


def test_many_streams_are_told_apart(gtime):
    streams = 100
    gtime.run(gtime.scenario("many_streams", streams))
    report = gtime.report("--by", "stream")
    assert [row["launches"] for row in report["kernels"]] == [BATCH] * streams
    assert bracketed(report, POLLED) == BATCH * streams


def test_work_on_a_destroyed_stream_is_still_timed(gtime):
    streams = 4
    gtime.run(gtime.scenario("destroyed_streams", streams))
    rows = gtime.report("--by", "stream")["kernels"]
    assert len(rows) == streams
    for row in rows:
        assert_timed(row, BATCH, 2 * MS, chance=POLLED)


@pytest.mark.simulator_only
def test_a_slow_stream_does_not_delay_another_in_a_live_report(gtime):
    with gtime.start(gtime.under_gtime(gtime.scenario("slow_and_fast_streams"))) as process:
        # The second stream is new while the first is busy, so its launches are polled.
        live = gtime.await_report(lambda report: bracketed(report, POLLED) == BATCH)
        assert process.finish().status == 0
    assert (live["state"], live["complete"]) == ("running", False)
    assert_timed(live.row("fast"), chance=POLLED)
    assert (live.row("slow")["pending"], live.row("slow")["total_ns"]) == (1, None)
    assert gtime.report().row("slow")["total_ns"] == near(HOUR)


def test_each_kind_of_synchronisation_waits_as_it_does_without_gtime(gtime):
    result = gtime.run_unchanged(gtime.scenario("stream_order"))
    verdicts = dict(line.split(": ") for line in result.stdout.splitlines())
    # CUDA leaves this one open, so it only has to be the same with and without gtime.
    del verdicts["empty blocking stream"]
    assert verdicts == {
        "launch": "does not wait",
        "context": "waits",
        "null stream": "waits",
        "blocking stream": "waits",
        "non-blocking stream": "does not wait",
        "per-thread stream": "waits",
        "event on null stream": "waits",
        "event on non-blocking stream": "does not wait",
        "synchronous copy": "waits",
    }
    row = gtime.report().row("work")
    # The per-thread stream is new while another is busy, so its launches are polled.
    assert bracketed(row, POLLED) == row["launches"]

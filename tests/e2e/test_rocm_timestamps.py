"""On AMD's real runtime, its own timestamps give each launch the time in the stand-in's log."""

import signal
from collections import Counter

import pytest
from harness import BATCH, EVENTS, KERNEL_NS, MS, assert_timed, kernel
from rocm import WAIT_IN_THE_QUEUE
from timeline import read_timeline

pytestmark = pytest.mark.parametrize("rocm", [6], indirect=True)

WAITS = ["device", "stream", "event", "query", "none"]
NAMES = {"work", "other", "brief"}


def ran_in(rocm, scenario, *flags):
    packets = rocm.packets(lambda env: rocm.run(rocm.scenario(*scenario), *flags, env=env))
    return [packet for packet in packets if packet.kernel in NAMES]


def assert_as_logged(rocm, ran, shapeless=()):
    """Each kernel's start and length, and the count and total of each of its shapes."""
    timeline = [entry for entry in read_timeline(rocm.folder / rocm.RUN) if entry.kernel in NAMES]
    assert sorted((e.kernel, e.start_ns, e.duration_ns) for e in timeline) == sorted(
        (p.kernel, p.start_ns, p.end_ns - p.start_ns) for p in ran
    )
    logged, reported = Counter(), Counter()
    for packet in ran:
        width = None if packet.kernel in shapeless else packet.grid[0]
        logged[packet.kernel, width] += packet.end_ns - packet.start_ns
    for row in rocm.report("--by", "shape").kernels():
        assert row["methods"] == {"timestamps": row["launches"]}
        reported[row["name"], row["shape"] and row["shape"]["grid"][0]] += row["total_ns"]
    assert reported == logged


@pytest.mark.parametrize("wait", WAITS)
def test_each_launch_has_its_own_time_however_the_program_waits(rocm, wait):
    ran = ran_in(rocm, ["random_launches", WAITS.index(wait), 2500, wait])
    assert len(ran) == 2500
    assert_as_logged(rocm, ran)


@pytest.mark.parametrize(
    ("nodes", "wait", "kind"),
    [
        (1, "stream", "chain"),
        (6, "device", "chain"),
        (6, "none", "chain"),
        (150, "event", "chain"),
        (6, "stream", "copies"),
        (6, "stream", "branches"),
        (6, "query", "branches"),
    ],
)
def test_each_kernel_of_each_replay_has_its_own_time(rocm, nodes, wait, kind):
    replays = 60
    ran = ran_in(rocm, ["replays", nodes, replays, wait, kind])
    assert len(ran) == replays * (nodes + 2 * (kind == "branches")) + replays // 5
    assert_as_logged(rocm, ran)
    (graph,) = rocm.report()["graphs"]
    assert (graph["timed"], graph["instrumented"], graph["whole_reason"]) == (
        replays,
        replays,
        None,
    )


def test_a_cpp_kernel_in_a_graph_has_its_own_time(rocm):
    rocm.run(rocm.scenario("replays_of_a_template", 20))
    rows = rocm.report().kernels()
    assert sorted((row["timed"], row["total_ns"]) for row in rows) == [
        (20, 20 * ns) for ns in (1_000, 2_000, 3_000)
    ]


def test_replays_far_ahead_of_the_runtimes_thread_keep_their_times_and_the_heap_whole(rocm):
    assert_as_logged(rocm, ran_in(rocm, ["replays_on_threads", 4, 1000]))


def test_records_that_the_runtime_holds_back_reach_a_live_report(rocm):
    with rocm.start(rocm.under_gtime(rocm.scenario("waits_by_events"))) as process:
        report = rocm.await_report(lambda report: report["timed"] > 0)
        assert process.finish().status == 0
    assert report.row("work")["median_ns"] == 50 * MS


@pytest.mark.parametrize(
    "how", ["side stream", "side stream busy", "branch stream", "branch event", "idle event"]
)
def test_so_do_those_of_a_stream_that_the_program_never_waits_for(rocm, how):
    def has_time(report):
        return any(row["timed"] for row in report.rows("other"))

    command = rocm.scenario("never_waits_for_other", *how.split())
    with rocm.start(rocm.under_gtime(command)) as process:
        report = rocm.await_report(has_time)
        assert process.finish().status == 0
    assert report.row("other")["median_ns"] == KERNEL_NS
    assert rocm.report().row("other")["untimed"] == {}


def test_a_graph_whose_records_are_lost_to_a_kill_is_not_said_to_have_few_replays(rocm):
    command = rocm.scenario("killed_after_a_graph_with_a_branch")
    rocm.run(command, status=-signal.SIGKILL)
    (graph,) = rocm.report()["graphs"]
    assert (graph["untimed"], graph["whole_reason"]) == ({"abrupt_end": 1}, None)


@pytest.mark.parametrize("wait", ["stream", "device"])
def test_a_stream_may_end_right_after_a_wait(rocm, wait):
    assert_as_logged(rocm, ran_in(rocm, ["destroys_streams", 200, wait]))


def test_a_graph_that_is_destroyed_keeps_its_branchs_times(rocm):
    rocm.run(rocm.scenario("destroys_graphs_with_a_branch", 40))
    assert rocm.report().row("other")["total_ns"] == 40 * BATCH * KERNEL_NS


def test_a_capture_that_is_open_at_exit_costs_no_times(rocm):
    rocm.run(rocm.scenario("exit_in_a_capture"))
    assert rocm.report().row("work")["timed"] == BATCH


def test_a_kernel_in_two_shapes_on_two_branches_has_one_row(rocm):
    assert_as_logged(rocm, ran_in(rocm, ["replays", 6, 20, "stream", "rivals"]), shapeless={"work"})


def test_filters_apply_within_a_graph(rocm):
    ran = ran_in(rocm, ["replays", 6, 20, "stream", "chain"], "--include", "other")
    assert_as_logged(rocm, [packet for packet in ran if packet.kernel == "other"])


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        (["--sample", 2], "sampling"),
        (["--max-overhead", "1%"], "sampling"),
        (["--graphs", "whole"], "setting"),
        (EVENTS, "vendor"),
        (["--sample", 2, "--graphs", "every"], None),
    ],
    ids=["sample", "budget", "whole", "events", "every"],
)
def test_when_a_graph_is_timed_whole(rocm, flags, reason):
    rocm.run(rocm.scenario("replays", 6, 20, "stream", "chain"), *flags)
    report = rocm.report()
    (graph,) = report["graphs"]
    assert (graph["whole_reason"], graph["timed"] > 0) == (reason, True)
    assert report.row("work")["untimed"] == ({"in_graph": 60} if reason else {})


@pytest.mark.parametrize(
    "scenario",
    [
        ["kernels", "work", 3000, 1000, 1, 0],
        ["training", 10],
        ["replays", 6, 20, "device", "chain"],
        ["replays", 6, 20, "event", "chain"],
    ],
    ids=["launches", "steps", "graph", "events"],
)
def test_the_queues_get_no_packet_that_another_tracer_would_not_cause(rocm, scenario):
    def packets(run, variables):
        logged = rocm.packets(lambda env: run(rocm.scenario(*scenario), env=env | variables))
        return Counter((packet.kernel, packet.release_fence) for packet in logged)

    assert packets(rocm.run, {}) == packets(rocm.execute, {"BARE_TRACER": 1})


@pytest.mark.parametrize("order", ["first", "later"])
@pytest.mark.parametrize(
    "flags", [[], ["--exclude", "work"], EVENTS], ids=["all", "some", "events"]
)
def test_another_tracer_gets_what_it_would_alone(rocm, order, flags):
    result = rocm.run_unchanged(rocm.scenario("with_a_tracer", order), *flags)
    assert result.stdout == f"{BATCH + 1} kernels, 0 wrong ids\n"
    if not flags:
        rows = {row["name"]: (row["timed"], row["total_ns"]) for row in rocm.report().kernels()}
        before = {"brief": (BATCH, BATCH * 5 * MS)} if order == "later" else {}
        assert rows == {
            "work": (2 * BATCH, 2 * BATCH * KERNEL_NS),
            "other": (1, KERNEL_NS),
            **before,
        }


def test_events_take_over_once_a_stream_has_a_cu_mask(rocm):
    summary = rocm.run(rocm.scenario("masked_stream"))
    report = rocm.report()
    assert report.row("work")["methods"] == {"timestamps": BATCH}
    assert report.row("other")["methods"].keys() == {"event_pair"}
    assert_timed(report.row("other"))
    assert summary.says("no timestamps: the program uses CU masks")


@pytest.mark.parametrize(
    ("flags", "variables", "method"),
    [
        ([], {"ROC_GLOBAL_CU_MASK": "0xff"}, "event_pair"),
        (["--hang-after", "1m"], {}, "event_pair"),
        (["--hang-after", "1m", "--timing", "stamps"], {}, "timestamps"),
        (["--max-overhead", "5%"], {}, "timestamps"),
    ],
    ids=["mask", "hangs", "asked_for", "budget"],
)
def test_which_marker_is_chosen(rocm, flags, variables, method):
    rocm.run(rocm.kernels(kernel("work")), *flags, env=variables)
    assert rocm.report().row("work")["methods"].keys() == {method}


def test_launches_behind_a_wait_block_no_sooner_than_under_another_tracer(rocm):
    command = rocm.scenario("behind_a_wait", 10_000)
    traced = int(rocm.execute(command, env={"BARE_TRACER": 1, **WAIT_IN_THE_QUEUE}).stdout)
    assert int(rocm.run(command, env=WAIT_IN_THE_QUEUE).stdout) >= traced > 1000
    assert rocm.report().row("work")["timed"] == 10_001


def test_steps_and_the_hosts_waits(rocm):
    steps = 30
    rocm.run(rocm.scenario("training", steps))
    report = rocm.report()
    assert (report["steps"]["launches"], report["steps"]["kernels_ns"]) == (3, 4 * MS)
    calls = {wait["call"]: wait["calls"] for wait in report["waits"]}
    kinds = ("stream_synchronize", "event_synchronize", "free")
    # The trace begins with the first launch.
    assert calls == {"allocate": steps - 1, **dict.fromkeys(kinds, steps)}
    assert "idle" in {finding["kind"] for finding in report["findings"]}


def test_an_abort_names_the_kernel_that_was_running(rocm):
    result = rocm.run(rocm.scenario("abort_in_a_kernel"), status=-signal.SIGABRT)
    assert result.says("the last launch known to have finished is work; in flight since: other")

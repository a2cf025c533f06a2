"""Every launch entry point is seen once, however the program got hold of it."""

import pytest
from harness import BATCH, FILTERED, SAMPLED, assert_timed, polled, simulator_only

ROUTES = [
    "linked",
    "dlsym",
    "dlsym_default",
    "dlsym_next",
    "resolver_v1",
    "resolver_v2",
    "self_lookup_v1",
    "self_lookup_v2",
]
SHAPE = {"grid": [2, 3, 4], "block": [8, 5, 1], "shared_bytes": 64}
# The shape and the kind of stream of each row. Graphs are numbered as they are first launched.
CURRENT = {
    "cuLaunchKernel": (SHAPE, "legacy"),
    "cuLaunchKernel_ptsz": (SHAPE, "per_thread"),
    "cuLaunchCooperativeKernel": (SHAPE, "legacy"),
    "cuLaunchCooperativeKernel_ptsz": (SHAPE, "per_thread"),
    "cuLaunchKernelEx": (SHAPE, "legacy"),
    "cuLaunchKernelEx_ptsz": (SHAPE, "per_thread"),
    "graph #1": (None, "legacy"),
    "graph #2": (None, "per_thread"),
}
IN_GRAPHS = {"cuGraphLaunch": "legacy", "cuGraphLaunch_ptsz": "per_thread"}
LAUNCHES = {name: (5 if "graph" in name.lower() else 1) * BATCH for name in [*CURRENT, *IN_GRAPHS]}
CAPTURES = [
    f"cuStreamBeginCapture{form}{stream}"
    for form in ("", "_v2", "ToGraph")
    for stream in ("", "_ptsz")
]
WAITS = [
    "cuStreamWaitValue32",
    "cuStreamWaitValue32_v2",
    "cuEventRecord",
    "cuEventRecordWithFlags",
    "cuStreamWaitEvent",
    "cuLaunchHostFunc",
]


def routes(*on_gpu):
    return [route if route in on_gpu else simulator_only(route) for route in ROUTES]


@pytest.mark.parametrize("route", routes("linked", "dlsym", "resolver_v1", "self_lookup_v2"))
def test_current_entry_points_are_timed(gtime, route):
    gtime.run([gtime.program("entry_points"), "current", route])
    report = gtime.report("--by", "shape,stream")
    assert report.launches() == LAUNCHES
    assert {name: report.row(name)["stream"]["kind"] for name in IN_GRAPHS} == IN_GRAPHS
    for name, expected in CURRENT.items():
        row = report.row(name)
        assert (row["shape"], row["stream"]["kind"]) == expected, name
        assert_timed(row, LAUNCHES[name])


@pytest.mark.parametrize("route", routes("linked"))
def test_deprecated_entry_points_are_timed(gtime, route):
    gtime.run_unchanged([gtime.program("entry_points"), "deprecated", route])
    report = gtime.report("--by", "shape,stream")
    report.assert_batches(cuLaunch=1, cuLaunchGrid=1, cuLaunchGridAsync=1)
    assert {r["name"]: (r["shape"]["grid"], r["stream"]["kind"]) for r in report["kernels"]} == {
        "cuLaunch": ([1, 1, 1], "legacy"),
        "cuLaunchGrid": ([2, 3, 1], "legacy"),
        "cuLaunchGridAsync": ([2, 3, 1], "created"),
    }


@pytest.mark.parametrize("route", routes())
def test_multi_device_launches_are_counted_on_each_device(gtime, route):
    gtime.run_unchanged([gtime.program("entry_points"), "multi_device", route])
    rows = gtime.report("--by", "device").rows("together")
    assert sorted(row["device"]["index"] for row in rows) == [0, 1]
    for row in rows:
        assert (row["launches"], row["untimed"]) == (BATCH, {"multi_device": BATCH})


@pytest.mark.parametrize(
    ("route", "flags"),
    [
        *((route, FILTERED) for route in ("linked", "self_lookup_v2")),
        *(simulator_only(route, FILTERED) for route in ("dlsym", "resolver_v1", "resolver_v2")),
        simulator_only("linked", SAMPLED),
        ("resolver_v2", SAMPLED),
        ("resolver_v2", []),
    ],
    ids=lambda value: value if isinstance(value, str) else (value or ["timed"])[0].strip("-"),
)
def test_captured_launches_are_not_counted_on_a_stream_in_use(gtime, route, flags):
    result = gtime.run([gtime.program("entry_points"), "captures", route], *flags)
    assert result.stdout.splitlines() == [f"{call} {BATCH}" for call in CAPTURES]
    assert gtime.report().all_launches() == dict.fromkeys(CAPTURES, 2 * BATCH)


@pytest.mark.parametrize("route", routes("linked", "self_lookup_v2"))
def test_stream_commands_are_seen_and_passed_through(gtime, route):
    result = gtime.run_unchanged([gtime.program("entry_points"), "stream_commands", route])
    assert result.stdout.count("called 1") == 2
    held = {row["name"]: polled(row) for row in gtime.report()["kernels"]}
    del held["awaited"], held["lengthy"]
    names = [call + stream for call in WAITS for stream in ("", "_ptsz")]
    assert held == dict.fromkeys(names, 1)


def test_refused_launches_keep_their_error_and_are_not_counted(gtime):
    lines = gtime.run_unchanged(gtime.scenario("refused_launches")).stdout.splitlines()
    assert len(lines) == 6
    assert all("CUDA_ERROR" in line and "same context" in line for line in lines)
    gtime.report().assert_batches(work=2)


@pytest.mark.simulator_only
def test_refused_launches_do_not_use_up_the_warm_up(gtime):
    gtime.run(gtime.scenario("refused_launches"), "--skip", 3)
    assert gtime.report().row("work")["untimed"]["warm_up"] == 3


@pytest.mark.simulator_only
def test_errno_is_kept(gtime):
    result = gtime.run_unchanged(gtime.scenario("errno_after_calls"))
    assert result.stdout.count("errno kept") == 8
    assert gtime.report().launches() == {"work": 2}


@pytest.mark.simulator_only
@pytest.mark.unsanitized
def test_steady_launches_take_no_memory_lock_or_futex(gtime):
    # The warm-up grows the pool to its limit, far enough that the shim wakes its drain thread.
    pool_size, rounds = 256, 200
    command = [gtime.program("call_counter"), "steady_state", pool_size, rounds]
    result = gtime.run(command, "--pool-size", pool_size)
    warm_up, steady = ([int(n) for n in line.split()] for line in result.stdout.splitlines())
    assert min(warm_up) > 0, "the counters must be able to see the shim"
    assert steady == [0, 0, 0]
    other = gtime.report().row("other")
    assert other["launches"] == 2 + 4 * rounds
    assert other["timed"] > 2, "the steady launches must have been timed"


@pytest.mark.simulator_only
@pytest.mark.unsanitized
@pytest.mark.parametrize("flags", ["--sample 4", "--sample 4 --max-overhead 100%"])
def test_steady_sampled_launches_take_no_memory_lock_or_futex(gtime, flags):
    # The warm-up fills the pool, and with its events still fits in the stream's queue.
    pool_size, warm_up_launches, rounds = 32, 400, 100
    command = [gtime.program("call_counter"), "steady_state", warm_up_launches, rounds]
    result = gtime.run(command, "--pool-size", pool_size, *flags.split())
    warm_up, steady = ([int(n) for n in line.split()] for line in result.stdout.splitlines())
    assert min(warm_up[:2]) > 0, "the counters must be able to see the shim"
    assert steady == [0, 0, 0]
    other = gtime.report().row("other")
    assert other["launches"] == 2 + 4 * rounds
    assert min(other["timed"], other["sampled_out"]) > 2, "steady launches must have met both fates"

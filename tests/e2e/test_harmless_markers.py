"""gtime never makes a stream wait for anything that it would not have waited for. Each test shows
this by order: a long kernel is still running when the program has got past the point in doubt."""

import pytest
from harness import (
    BATCH,
    KERNEL_NS,
    MS,
    POLLED,
    US,
    USUAL_QUEUE,
    assert_timed,
    near,
    polled,
    simulator_only,
)
from script import LONG_NS, SETTLE, cases, on_each, repeat, script

MODES = {
    "auto": [],
    "events": ["--timing", "events"],
    "stamps": ["--timing", "stamps"],
    "auto, budget": ["--max-overhead", "1%"],
    "events, budget": ["--timing", "events", "--max-overhead", "1%"],
    "stamps, budget": ["--timing", "stamps", "--max-overhead", "1%"],
}
# Enough that some share each of 8 queues.
OTHERS = range(1, 18)
BURST = range(1, 100)
CREATE = f"create={len(OTHERS) + 1}"
WARM_UP = f"{CREATE} {on_each([0, *OTHERS], f'launch=long,{US} launch=short,{US} sync')} {SETTLE}"
ALONE = f"on=0 {repeat(300, f'launch=long,{MS // 2} sync')}"
# What comes before the long kernel, what follows it on its stream, and the variables.
PROGRAMS = {
    "up front": (CREATE, "", {}),
    "lazily": ("", "", {}),
    "lazily, copy back": ("", "download=64", {}),
    "warmed up": (WARM_UP, "", {}),
    "long alone": (f"create={len(BURST) + 1} {ALONE}", "", {}),
    "copy": (CREATE, f"upload={1 << 20}", {}),
    "copy back": (WARM_UP, "download=64", {}),
    "event": (WARM_UP, "await", {}),
    "older card": (CREATE, "", {"CUDA_SIM_COMPUTE_CAPABILITY": 80}),
}


def assert_overtaken(gtime, program, flags, queues, others=OTHERS, short=f"launch=short,{5 * MS}"):
    before, after, variables = PROGRAMS[program]
    command = script(
        gtime,
        f"{before} on=0 record launch=long,{LONG_NS} {after}",
        on_each(others, short),
        on_each(others, "sync"),
        "on=0 query skip",
    )
    variables = {"CUDA_DEVICE_MAX_CONNECTIONS": queues, **variables}
    assert gtime.run_unchanged(command, *flags, env=variables).stdout == "running\n"


@pytest.mark.parametrize("queues", [1, 8])
@pytest.mark.parametrize("mode", cases(MODES, "auto", "events", "stamps, budget"))
def test_other_streams_overtake_a_long_kernel_in_each_mode(gtime, mode, queues):
    assert_overtaken(gtime, "up front", MODES[mode], queues)


@pytest.mark.parametrize("queues", [1, 8])
@pytest.mark.parametrize("mode", cases(["auto", "events, budget"], "auto"))
@pytest.mark.parametrize(
    "program", ["warmed up", "copy", *cases(["copy back", "event", "older card"])]
)
def test_other_streams_overtake_a_long_kernel_in_each_program(gtime, program, mode, queues):
    assert_overtaken(gtime, program, MODES[mode], queues)


@pytest.mark.parametrize("queues", [1, 8])
@pytest.mark.parametrize("mode", cases(MODES, "auto", "events"))
@pytest.mark.parametrize("program", ["lazily", *cases(["lazily, copy back"])])
def test_streams_that_are_created_as_needed_overtake_a_long_kernel(gtime, program, mode, queues):
    assert_overtaken(gtime, program, MODES[mode], queues)


# They block the other queues by themselves, so the driver would hand out one with a stop event.
@pytest.mark.simulator_only
def test_new_streams_with_two_kernels_each_overtake_a_long_kernel(gtime):
    assert_overtaken(gtime, "lazily", MODES["auto"], 8, short=repeat(2, f"launch=a,{20 * MS}"))


# A kernel on the legacy stream has a stop event, and the program blocks all other queues itself.
@pytest.mark.parametrize("behind", ["record", f"launch=b,{US}"])
@pytest.mark.parametrize("mode", cases(["auto", "events"], "auto"))
def test_no_stream_gets_the_queue_that_only_a_stop_event_blocks(gtime, mode, behind):
    others = on_each(OTHERS, f"launch=a,{20 * MS} {behind}")
    waits = f"{on_each(OTHERS, 'sync')} on=legacy query skip"
    command = script(gtime, f"on=legacy launch=long,{LONG_NS}", others, waits)
    assert gtime.run(command, *MODES[mode]).stdout == "running\n"


# Its usual time may be that of its wait for the last stream.
@pytest.mark.parametrize("mode", cases(["auto", "events"], "auto"))
def test_no_stream_gets_the_queue_of_a_kernel_that_keeps_to_its_usual_time(gtime, mode):
    others = on_each(OTHERS, f"launch=a,{20 * MS} record")
    waits = f"{on_each(OTHERS, 'sync')} on=legacy query skip"
    long = f"on=legacy launch=long,{LONG_NS}"
    command = script(gtime, long, SETTLE, long, others, waits)
    assert gtime.run(command, *MODES[mode]).stdout == "running\n"


# These leave the queues free, so the launches must not wait for the kernel on the first stream.
@pytest.mark.parametrize("behind", ["download=64", "record=untimed"])
def test_no_launch_waits_for_a_queue_while_some_are_free(gtime, behind):
    others = on_each(OTHERS, f"launch=tiny,0 sleep={MS} launch=a,{LONG_NS} {behind}")
    command = script(gtime, f"on=legacy launch=long,{LONG_NS}", others, "on=1 query skip")
    assert gtime.run_unchanged(command).stdout == "running\n"


# On 8 queues it has a stop event.
@pytest.mark.parametrize("queues", [1, 8])
@pytest.mark.parametrize("mode", ["auto", "events"])
def test_a_burst_of_streams_overtakes_a_kernel_that_was_long_alone(gtime, mode, queues):
    assert_overtaken(gtime, "long alone", MODES[mode], queues, BURST, f"launch=a,{40 * MS}")


LINK_NS, PROLOGUE_NS, LINKS = 1000 * US, 400 * US, 30


@pytest.mark.parametrize("mode", cases(MODES, "auto", "events"))
def test_programmatic_launches_keep_their_overlap(gtime, mode):
    # The host queues them all while the first kernel runs.
    chain = f"link=link,{LINK_NS},{LINKS},{PROLOGUE_NS}"
    timed_chain = f"launch=first,{20 * MS} record {chain} record finish elapsed"
    result = gtime.run(script(gtime, "on=0", timed_chain, SETTLE, timed_chain), *MODES[mode])
    for elapsed_ns in map(int, result.stdout.split()):
        # The first follows an event, and so has nothing to overlap.
        overlaps = (LINKS * LINK_NS - elapsed_ns) / PROLOGUE_NS
        assert overlaps >= 0.95 * (LINKS - 1)
    row = gtime.report().row("link")
    assert row["launches"] == row["programmatic"] == 2 * LINKS
    if "budget" not in mode:
        assert row["median_ns"] == near(LINK_NS - PROLOGUE_NS, 0.05)


# A queue holds 1,024 commands, so these fit only without markers.
QUEUED = 900
WAITS = {
    "value": ("hold", "release", "released\n"),
    "host function": (f"launch=long,{LONG_NS} call", "query skip", "running\n"),
}
# The stream that waits, and what leads to the one that gets the launches.
PATHS = {
    "same stream": ("0", ""),
    "event": ("0", "record on=1 await"),
    "two events": ("0", "record on=1 await record on=2 await"),
    "from legacy": ("legacy", "on=blocking"),
    "to legacy": ("blocking", "on=legacy"),
}


@pytest.mark.parametrize(
    ("path", "mode"),
    [*((path, "auto") for path in PATHS), *(simulator_only("event", m) for m in [*MODES][1:4])],
)
@pytest.mark.parametrize("wait", WAITS)
def test_no_marker_fills_the_queue_behind_a_wait_that_the_host_ends(gtime, wait, path, mode):
    (begin, end, output), (stream, onward) = WAITS[wait], PATHS[path]
    command = script(
        gtime,
        f"on=blocking create=3 on={stream} {begin} {onward} launch=held,0,{QUEUED} {end} finish",
        repeat(BATCH, f"launch=later,{KERNEL_NS} finish"),
    )
    assert gtime.run_unchanged(command, *MODES[mode], env=USUAL_QUEUE).stdout == output
    report = gtime.report()
    held = report.row("held")
    assert polled(held) == QUEUED - held["sampled_out"]
    assert report.row("later")["timed"] > 0
    if "budget" not in mode:
        assert_timed(report.row("later"), chance=POLLED)


def behind_blocker(commands):
    """Prints whether the blocker still runs once they are all queued."""
    return f"launch=blocker,{LONG_NS} record=untimed {commands} query_event skip finish"


@pytest.mark.parametrize("mode", ["auto", *map(simulator_only, [*MODES][1:])])
@pytest.mark.parametrize("onward", ["", "on=1 await"])
def test_as_many_launches_fit_behind_a_kernel_as_without_gtime(gtime, onward, mode):
    warm_up = f"create=2 on=0 launch=blocker,0,2 launch=held,0,2 {SETTLE}"
    held = behind_blocker(f"{onward} launch=held,0,1015")
    assert gtime.run_unchanged(script(gtime, warm_up, held), *MODES[mode]).stdout == "running\n"


# What comes before the kernel that waits, what leads on from it, and gtime's options.
BLOCKED = {
    "cold": ("", "", []),
    "warmed up": (f"launch=blocker,0,2 launch=held,0,50 {SETTLE}", "", []),
    "filtered out": ("", "", ["--exclude", "blocker"]),
    "behind other work": (f"launch=a,{MS},20", "", []),
    "another stream": ("", "on=1 await", []),
}


@pytest.mark.parametrize("mode", cases(MODES, "auto", "events"))
@pytest.mark.parametrize("program", BLOCKED)
def test_a_thousand_launches_fit_behind_a_kernel_in_a_queue_of_the_usual_size(gtime, program, mode):
    before, onward, flags = BLOCKED[program]
    command = script(gtime, "create=2 on=0", before, behind_blocker(f"{onward} launch=held,0,1000"))
    result = gtime.run_unchanged(command, *MODES[mode], *flags, env=USUAL_QUEUE)
    assert result.stdout == "running\n"


@pytest.mark.parametrize("queue", [{}, USUAL_QUEUE], ids=["large", "usual"])
@pytest.mark.parametrize("each", ["upload=1000 launch=a,0", "launch=a,0 on=1 sync on=0 launch=a,0"])
def test_a_thousand_commands_fit_whatever_markers_they_would_get(gtime, each, queue):
    command = script(gtime, "create=2 on=0", behind_blocker(repeat(500, each)))
    assert gtime.run_unchanged(command, env=queue).stdout == "running\n"


def test_no_polled_reading_holds_the_wait_for_another_stream_on_its_queue(gtime):
    step = f"on=0 launch=gemm,{MS},4 on=1 launch=side,{KERNEL_NS}"
    variables = {"CUDA_DEVICE_MAX_CONNECTIONS": 1, **USUAL_QUEUE}
    gtime.run(script(gtime, "create=2", repeat(30, step), "finish"), env=variables)
    side = gtime.report().row("side")
    assert side["timed"] > 0
    assert side["median_ns"] == near(KERNEL_NS)


def test_launches_that_the_gpu_keeps_up_with_have_markers_in_a_queue_of_the_usual_size(gtime):
    steps = repeat(40, f"launch=work,{KERNEL_NS},3 sync")
    gtime.run(script(gtime, "on=0", steps), env=USUAL_QUEUE)
    row = gtime.report().row("work")
    assert_timed(row, 120, chance=POLLED)
    # A calibration run takes half of the spare places.
    assert polled(row) < 40


def test_the_places_of_markers_that_have_run_are_free_again(gtime):
    step = f"launch=long,{10 * MS} launch=short,{10 * US},200 sync"
    gtime.run(script(gtime, "on=0", repeat(40, step)))
    # The last of each step may be, which the synchronise finds already ended.
    assert polled(gtime.report().row("short")) <= 2 * 40


@pytest.mark.simulator_only
def test_a_driver_that_ignores_the_queues_size_is_not_trusted_with_more_markers(gtime):
    command = script(gtime, f"on=0 launch=long,{LONG_NS} launch=held,0,100 skip finish")
    gtime.run(command, env={"CUDA_SIM_DRIVER_VERSION": 12020})
    assert polled(gtime.report().row("held")) > 80


@pytest.mark.parametrize(
    ("variables", "flags", "scale"),
    [
        ({}, [], "4x"),
        ({"CUDA_SCALE_LAUNCH_QUEUES": ""}, [], "4x"),
        ({"CUDA_SCALE_LAUNCH_QUEUES": "2x"}, [], "2x"),
        ({"RANK": 1}, ["--ranks", 0], ""),
    ],
)
def test_launch_queues_are_enlarged_for_markers_unless_the_user_has_set_their_size(
    gtime, variables, flags, scale
):
    result = gtime.run(["sh", "-c", 'echo "$CUDA_SCALE_LAUNCH_QUEUES"'], *flags, env=variables)
    assert result.stdout == f"{scale}\n"


def test_a_stream_beside_a_held_one_is_still_timed(gtime):
    beside = f"on=1 launch=beside,{KERNEL_NS},{BATCH} sync"
    gtime.run_unchanged(script(gtime, f"create=2 on=0 hold {beside} release finish"))
    assert_timed(gtime.report().row("beside"))


@pytest.mark.simulator_only
def test_a_full_queue_holds_up_no_launch_on_a_stream_far_away(gtime):
    streams, far = 1030, range(1020, 1030)
    command = script(
        gtime,
        f"create={streams} {on_each(range(streams), 'launch=quick,0')} finish",
        f"on=0 launch=long,{LONG_NS} record flood=quick,0,1500 sleep={50 * MS}",
        on_each(far, "launch=far,0,10"),
        "on=0 query skip",
    )
    assert gtime.run_unchanged(command, env=USUAL_QUEUE).stdout == "running\n"
    assert "shared_stream" not in gtime.report().row("far")["untimed"]

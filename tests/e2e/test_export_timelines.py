"""Chrome's and Perfetto's timelines, read by Holistic Trace Analysis and by Perfetto's schema."""

import gzip
import json
from collections import Counter, defaultdict
from itertools import pairwise

import pytest
from exports import (
    GRAPH,
    KEPT,
    LOOP,
    TRAINING,
    assert_totals,
    export,
    exported,
    ns,
    of_category,
    record_hostile,
    record_python_loop,
    record_ranks,
    sums_by_name,
    trace_events,
)
from harness import MS, US
from nvml import await_polls, with_nvml

pytestmark = pytest.mark.commands_only

WORK = ("kernel", "gpu_memcpy", "gpu_memset")


def span(event):
    return ns(event["ts"]), ns(event["ts"]) + ns(event["dur"])


def by_track(events):
    tracks = defaultdict(list)
    for event in events:
        if event["ph"] == "X":
            tracks[event["pid"], event["tid"]].append(event)
    return tracks


def assert_well_formed(events):
    """Work never overlaps on its track, all else nests, and each arrow has two ends."""
    for track in by_track(events).values():
        work = sorted(map(span, of_category(track, *WORK)))
        assert all(one[1] <= other[0] for one, other in pairwise(work))
        open_ends = []
        for start, end in sorted(map(span, track), key=lambda each: (each[0], -each[1])):
            open_ends = [each for each in open_ends if each > start]
            assert all(end <= each for each in open_ends)
            open_ends.append(end)
    calls = {event["bind_id"]: event for event in events if event.get("flow_out")}
    targets = [event for event in events if event.get("flow_in")]
    assert sorted(event["bind_id"] for event in targets) == sorted(calls)
    assert all(calls[event["bind_id"]]["ts"] <= event["ts"] for event in targets)


def perfetto_slices(path):
    """Category, name, start and end of each slice and mark; and the tracks' names."""
    from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace, TrackEvent

    trace = Trace.FromString(path.read_bytes())
    size = trace.ByteSize()
    trace.DiscardUnknownFields()
    assert trace.ByteSize() == size
    names, categories, tracks, stacks, flows, slices = {}, {}, {}, defaultdict(list), set(), []
    for packet in trace.packet:
        names |= {each.iid: each.name for each in packet.interned_data.event_names}
        categories |= {each.iid: each.name for each in packet.interned_data.event_categories}
        if packet.HasField("track_descriptor"):
            track = packet.track_descriptor
            assert not track.parent_uuid or track.parent_uuid in tracks
            tracks[track.uuid] = track.name or track.process.process_name
        if not packet.HasField("track_event"):
            continue
        event = packet.track_event
        assert event.track_uuid in tracks
        assert flows.issuperset(event.terminating_flow_ids)
        flows = (flows | set(event.flow_ids)) - set(event.terminating_flow_ids)
        if event.type == TrackEvent.TYPE_COUNTER:
            continue
        stack = stacks[event.track_uuid]
        if event.type != TrackEvent.TYPE_SLICE_END:
            (category,) = event.category_iids
            stack.append((categories[category], names[event.name_iid], packet.timestamp))
        if event.type != TrackEvent.TYPE_SLICE_BEGIN:
            slices.append((*stack.pop(), packet.timestamp))
    assert not flows and not any(stacks.values())
    return slices, list(tracks.values())


def test_each_timed_launch_is_on_its_streams_track_within_the_run(steps):
    steps.run(TRAINING)
    report, events = steps.report(), trace_events(steps.gtime)
    assert_well_formed(events)
    work = of_category(events, *WORK)
    sums = sums_by_name((event["name"], ns(event["dur"])) for event in work)
    assert_totals(sums, report["kernels"] + report["copies"])
    tracks = {event["name"]: (event["pid"], event["tid"]) for event in work}
    assert tracks["gemm"] == tracks["relu"] != tracks["reduce"]
    assert all(0 < span(event)[1] < report["run"]["wall_ns"] for event in work)
    calls = of_category(events, "cuda_runtime")
    assert (len(calls), {call["pid"] for call in calls}) == (
        len(work),
        {report["processes"][0]["pid"]},
    )


def test_each_visit_of_a_range_is_a_slice_around_its_launches(cuda_steps):
    cuda_steps.run(TRAINING)
    events = trace_events(cuda_steps.gtime)
    on_host = of_category(events, "user_annotation")
    assert Counter(event["name"] for event in on_host) == {"step": 3, "forward": 3, "backward": 3}
    on_gpu = of_category(events, "gpu_user_annotation")
    forwards = [span(event) for event in on_gpu if event["name"] == "forward"]
    for start, end in (span(event) for event in events if event["name"] == "gemm"):
        assert sum(first <= start and end <= last for first, last in forwards) == 1


@pytest.mark.parametrize("mode", ["sampled", "every", "whole"])
def test_a_graphs_time_is_counted_once(cuda_steps, mode):
    # With a limit, samples begin at the first replay.
    cuda_steps.run(GRAPH, "--graphs", mode, "--max-timed", 10**9)
    report = cuda_steps.report()
    result = export(cuda_steps.gtime, "--format", "chrome", "-o", "-")
    events = json.loads(result.stdout)["traceEvents"]
    assert_well_formed(events)
    timed = {row["name"]: row["timed"] for row in report["kernels"] if row["timed"]}
    replays = {} if mode == "whole" else {"graph #1": timed.pop("graph #1", 0)}
    assert Counter(event["name"] for event in of_category(events, "kernel")) == timed
    assert Counter(event["name"] for event in of_category(events, "gpu_graph")) == Counter(replays)
    assert {call["name"] for call in of_category(events, "cuda_runtime")} == {"cudaGraphLaunch"}
    assert not result.says("capped")


def test_a_range_has_its_wall_time_and_those_that_cross_get_two_tracks(cuda_steps):
    cuda_steps.run(
        "launch=work start=one start=other launch=work stop=one push=idle pop stop=other"
    )
    events = trace_events(cuda_steps.gtime)
    assert_well_formed(events)
    ranges = {event["name"]: event for event in of_category(events, "user_annotation")}
    assert span(ranges["one"])[1] <= span(ranges["idle"])[0] <= span(ranges["other"])[1]
    assert ranges["one"]["tid"] != ranges["other"]["tid"]


@pytest.mark.simulator_only
def test_the_steps_have_a_track_on_which_the_slow_ones_are_marked(cuda_steps):
    cuda_steps.run(LOOP)
    expected, events = cuda_steps.report()["steps"], trace_events(cuda_steps.gtime)
    assert_well_formed(events)
    steps = of_category(events, "step")
    assert [step["args"]["step"] for step in steps] == [*range(1, expected["count"] + 1)]
    assert sum(step["name"] == "Slow step" for step in steps) == expected["slow"] > 0
    assert sum(ns(step["dur"]) for step in steps) == expected["total_ns"]
    slices, _ = perfetto_slices(exported(cuda_steps.gtime, "t.pftrace"))
    assert [each for each in slices if each[0] == "step"] == [
        ("step", step["name"], *span(step)) for step in steps
    ]


@pytest.mark.simulator_only
def test_every_process_has_its_waits_with_their_sites(gtime):
    record_ranks(gtime, TRAINING, TRAINING)
    waits = of_category(trace_events(gtime), "host_wait")
    assert len({wait["pid"] for wait in waits}) == 2
    assert Counter((wait["name"], wait["args"]["site"]) for wait in waits) == sums_by_name(
        ((line["call"].replace("_", " "), line["site"]["text"]), line["calls"])
        for line in gtime.report()["waits"]
    )


@pytest.mark.simulator_only
@pytest.mark.unsanitized
def test_a_pause_bears_its_line_of_python(gtime):
    line = record_python_loop(gtime)
    events = trace_events(gtime)
    assert_well_formed(events)
    pauses = [span(each) for each in of_category(events, "python_sample") if each["name"] == line]
    assert pauses
    for start, end in map(span, of_category(events, "host_wait")):
        assert all(end <= first or last <= start for first, last in pauses)


@pytest.mark.simulator_only
def test_the_cards_metrics_are_counters(cuda_steps):
    from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace

    gtime = cuda_steps.gtime
    with cuda_steps.start("serve=work", env=with_nvml(gtime)) as process:
        await_polls(gtime, 2)
        process.finish()
    points = [(e["name"], e["args"]["value"]) for e in trace_events(gtime) if e["ph"] == "C"]
    assert {"SM clock", "Power", "Temperature", "Memory", "Utilization", "Throttled unusually"} <= {
        name.split(" (")[0] for name, _ in points
    }
    hottest = max(value for name, value in points if name.startswith("Temperature"))
    assert hottest == gtime.report()["devices"][0]["metrics"]["peak_temperature_c"]
    packets = Trace.FromString(exported(gtime, "t.pftrace").read_bytes()).packet
    tracks = [each.track_descriptor for each in packets]
    names = {track.uuid: track.name for track in tracks if track.HasField("counter")}
    assert points == [
        (names[event.track_uuid], event.double_counter_value)
        for event in (each.track_event for each in packets)
        if event.track_uuid in names
    ]


@pytest.mark.simulator_only
def test_steady_keeps_only_the_launches_and_waits_of_the_steps(cuda_steps):
    cuda_steps.run(LOOP)
    report, events = cuda_steps.report("--steady"), trace_events(cuda_steps.gtime, "--steady")
    launches = Counter(event["name"] for event in of_category(events, "kernel"))
    assert launches == {row["name"]: row["timed"] for row in report["kernels"] if row["timed"]}
    assert "set_up" not in launches
    assert len(of_category(events, "host_wait")) == sum(line["calls"] for line in report["waits"])


@pytest.mark.simulator_only
def test_every_format_takes_steady(cuda_steps):
    cuda_steps.run(LOOP)
    formats = "html perfetto chrome sqlite csv markdown nsys-csv rocprof-csv folded"
    for name in formats.split():
        result = export(cuda_steps.gtime, "--steady", "--format", name, "-o", name)
        assert result.says("only the steady steps") and not result.says("capped")
        assert b"gemm" in (cuda_steps.gtime.folder / name).read_bytes()


def test_a_window_keeps_just_what_overlaps_it(cuda_steps):
    cuda_steps.run(TRAINING)
    whole = sorted(map(span, of_category(trace_events(cuda_steps.gtime), *WORK)))
    first, last = whole[5][1] - 1, whole[20][0] + 1
    cut = trace_events(cuda_steps.gtime, "--from", f"{first} NS", "--to", f"{last}ns")
    assert_well_formed(cut)
    expected = [(start, end) for start, end in whole if end >= first and start < last]
    assert sorted(map(span, of_category(cut, *WORK))) == expected
    assert any("is cut" in mark["name"] for mark in of_category(cut, "gtime"))
    assert export(cuda_steps.gtime, "-o", "late.json", "--from", "1h").says("timeline is empty")


@pytest.mark.simulator_only
@pytest.mark.parametrize(
    ("flags", "caveat"),
    [([], "simulated"), (["--sample", 50], "sampled"), (["--min-kernel-time", "1ms"], "capped")],
)
def test_caveats_are_in_every_timeline_and_on_stderr(cuda_steps, flags, caveat):
    gtime = cuda_steps.gtime
    cuda_steps.run(TRAINING, *flags)
    assert export(gtime, "-o", "t.json.gz").says(caveat)
    trace = json.loads(gzip.decompress((gtime.folder / "t.json.gz").read_bytes()))
    assert any(caveat in text for text in trace["otherData"]["caveats"])
    slices, _ = perfetto_slices(exported(gtime, "t.pftrace"))
    assert any(category == "gtime" and caveat in name for category, name, *_ in slices)
    for name in ("t.html", "t.sqlite"):
        assert export(gtime, "-o", name).stderr.splitlines()[0].split(": ", 1)[1].encode() in (
            (gtime.folder / name).read_bytes()
        )


@pytest.mark.simulator_only
def test_perfetto_has_the_slices_of_the_json_with_processes_on_one_clock(gtime):
    record_ranks(gtime, TRAINING + GRAPH, f"launch=later,5,{100 * US}")
    events = trace_events(gtime)
    slices, tracks = perfetto_slices(exported(gtime, "t.pftrace"))
    expected = [(e["cat"], e["name"], *span(e)) for e in events if e["ph"] == "X"]
    assert sorted(each for each in slices if each[0] != "gtime") == sorted(expected)
    assert sum(name.startswith("GPU 0") for name in tracks) == 2
    starts = {name: start for _, name, start, _ in slices}
    assert starts["later"] > starts["gemm"]


@pytest.mark.simulator_only
def test_perfetto_can_put_the_tracks_in_their_order(gtime):
    from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace, TrackDescriptor

    record_ranks(gtime, TRAINING + GRAPH)
    packets = Trace.FromString(exported(gtime, "t.pftrace").read_bytes()).packet
    tracks = {each.track_descriptor.uuid: each.track_descriptor for each in packets}
    ranked = [track for track in tracks.values() if track.HasField("sibling_order_rank")]
    parents = [tracks[track.parent_uuid] for track in ranked]
    assert {parent.name for parent in parents} == {"Threads", "Streams"}
    for parent in parents:
        # It ignores child_ordering on the track of a process.
        assert (parent.child_ordering, parent.HasField("process")) == (
            TrackDescriptor.EXPLICIT,
            False,
        )
        assert tracks[parent.parent_uuid].HasField("process")


@pytest.mark.simulator_only
@pytest.mark.unsanitized
@pytest.mark.viewer
def test_holistic_trace_analysis_gives_each_ranks_totals(gtime):
    from hta.trace_analysis import TraceAnalysis

    record_ranks(gtime, TRAINING, TRAINING + f"launch=gemm,5,{2 * MS}")
    export(gtime, "-o", "traces/rank-%r.json.gz")
    analysis = TraceAnalysis(trace_dir=str(gtime.folder / "traces"))
    _, kernels = analysis.get_gpu_kernel_breakdown(visualize=False, duration_ratio=1)
    theirs = {(row["rank"], row["name"]): row["sum (us)"] for _, row in kernels.iterrows()}
    for row in gtime.report("--by", "process")["kernels"]:
        lost_ns = (row["launches"] - row["timed"]) * row["max_ns"]
        assert theirs[row["process"]["rank"], row["name"]] * US == pytest.approx(
            row["total_ns"], abs=2 * US * row["launches"] + lost_ns
        )
    assert list(analysis.get_temporal_breakdown(visualize=False)["rank"]) == [0, 1]
    assert len(analysis.get_cuda_kernel_launch_stats(ranks=[1], visualize=False)[1]) > 40


@pytest.mark.simulator_only
def test_hostile_names_stay_whole(gtime):
    record_hostile(gtime)
    slices, _ = perfetto_slices(exported(gtime, "t.pftrace"))
    events = [(event.get("cat"), event["name"]) for event in trace_events(gtime)]
    for found in (slices, events):
        for category in ("kernel", "user_annotation"):
            names = {name for each, name, *_ in found if each == category}
            assert all(any(name.startswith(text) for name in names) for text in KEPT)


@pytest.mark.simulator_only
def test_a_damaged_timeline_is_said_to_be(cuda_steps):
    cuda_steps.run(TRAINING)
    for file in cuda_steps.gtime.files("*.gtime-timeline"):
        data = bytearray(file.read_bytes())
        data[40] ^= 0xFF
        file.write_bytes(data)
    assert export(cuda_steps.gtime, "-o", "t.json").says("the timeline is damaged")

"""What gtime-run adds to a program that launches once."""

import statistics

import estimates
from results import Results, show
from runner import Runner

LIMIT_NS = 20_000_000
PAIRS = 11


def measure(runner: Runner, results: Results) -> None:
    program = runner.program("one_launch")
    rest_ns: dict[str, list[float]] = {"plain": [], "gtime": []}
    launch_ns: dict[str, list[float]] = {"plain": [], "gtime": []}
    for pair in range(runner.repeats or max(3, round(PAIRS * runner.scale))):
        prefixes = {"plain": [], "gtime": runner.gtime_run(runner.folder("startup"))}
        for name in sorted(prefixes, reverse=pair % 2 == 0):
            output = runner.run([*prefixes[name], *program])
            rest_ns[name].append(output.wall_ns - output.lines[0]["driver_start_ns"])
            launch_ns[name].append(output.lines[0]["launch_ns"])
    results.keep("less_driver_start_ns", rest_ns)
    results.keep("launch_ns", launch_ns)

    plain = rest_ns["plain"]
    low, high = (show(ns, "ms") for ns in estimates.quartiles(plain))
    label = "plain, less the driver's start"
    results.figure(label, statistics.median(plain), "ms", f"quartiles {low}, {high}")
    added = estimates.differences(rest_ns["gtime"], plain)
    detail = f"fastest against fastest {show(min(rest_ns['gtime']) - min(plain), 'ms')}"
    results.figure("added by gtime", estimates.median(added), "ms", detail, limit=LIMIT_NS)
    in_launch = estimates.differences(launch_ns["gtime"], launch_ns["plain"])
    results.figure("of that, in the launch", estimates.median(in_launch), "ms")
    if len(plain) > 1:
        noise = statistics.median(plain[::2]) - statistics.median(plain[1::2])
        results.figure("noise: plain against plain", noise, "ms")

"""What gtime-run adds to a program that launches once."""

import statistics

import estimates
from rig import Rig
from sheet import Sheet, show

LIMIT_NS = 20_000_000
PAIRS = 11


def measure(rig: Rig, sheet: Sheet) -> None:
    program = rig.program("one_launch")
    rest_ns: dict[str, list[float]] = {"plain": [], "gtime": []}
    launch_ns: dict[str, list[float]] = {"plain": [], "gtime": []}
    for pair in range(rig.repeats or max(3, round(PAIRS * rig.scale))):
        prefixes = {"plain": [], "gtime": rig.gtime_run(rig.folder("startup"))}
        for name in sorted(prefixes, reverse=pair % 2 == 0):
            output = rig.run([*prefixes[name], *program])
            rest_ns[name].append(output.wall_ns - output.lines[0]["driver_start_ns"])
            launch_ns[name].append(output.lines[0]["launch_ns"])
    sheet.keep("less_driver_start_ns", rest_ns)
    sheet.keep("launch_ns", launch_ns)

    plain = rest_ns["plain"]
    low, high = (show(ns, "ms") for ns in estimates.quartiles(plain))
    label = "plain, less the driver's start"
    sheet.figure(label, statistics.median(plain), "ms", f"quartiles {low}, {high}")
    added = estimates.differences(rest_ns["gtime"], plain)
    detail = f"fastest against fastest {show(min(rest_ns['gtime']) - min(plain), 'ms')}"
    sheet.figure("added by gtime", estimates.median(added), "ms", detail, limit=LIMIT_NS)
    in_launch = estimates.differences(launch_ns["gtime"], launch_ns["plain"])
    sheet.figure("of that, in the launch", estimates.median(in_launch), "ms")
    if len(plain) > 1:
        noise = statistics.median(plain[::2]) - statistics.median(plain[1::2])
        sheet.figure("noise: plain against plain", noise, "ms")

"""Runs one workload's steps when asked: worker.py SOCKET WORKLOAD

Requests and answers are lines of JSON on a socket, since a profiler may not pass stdin and stdout
through. It touches the GPU only while it serves a request, and exits when the socket closes.
"""

import ctypes
import gc
import json
import os
import socket
import sys
import time
from pathlib import Path

import workloads

WARM_UP_STEPS = 3


class Switch:
    """Turns gtime on and off. In a process without it, does nothing."""

    def __init__(self) -> None:
        under_gtime = "GTIME_OUTPUT" in os.environ
        self.function = ctypes.CDLL(None).gtime_bench_switch if under_gtime else None
        self.on = True

    def set(self, on: bool) -> None:
        if self.function is not None and on != self.on:
            self.function(int(on))
        self.on = on


class Server:
    def __init__(self, workload: str) -> None:
        self.workload = workload
        self.switch = Switch()

    def build(self) -> None:
        # Starts gtime's threads, which must not inherit the affinity that warm_up sets.
        workloads.mark()
        self.switch.set(False)
        self.step = workloads.build(self.workload)

    def warm_up(self) -> list[str]:
        """Returns the loaded libraries' names, which tell whether a tool is really there."""
        self.run([(False, WARM_UP_STEPS)])
        # Cores of a shared host differ in speed by more than the profilers do. Threads that the
        # driver or a tool has started stay free to use the others.
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
        # A full collection of what the imports left takes as long as ten of decode's steps.
        gc.freeze()
        mappings = Path("/proc/self/maps").read_text().splitlines()
        return sorted({line.rpartition("/")[2] for line in mappings if ".so" in line})

    def mark(self) -> None:
        workloads.mark()

    def run(self, slices: list[tuple[bool, int]]) -> list[int]:
        """Each slice is whether gtime is on, and a number of steps. Returns their times."""
        times_ns = []
        for on, steps in slices:
            self.switch.set(on)
            began_ns = time.perf_counter_ns()
            for _ in range(steps):
                self.step()
                workloads.synchronize()
            times_ns.append(time.perf_counter_ns() - began_ns)
        # Waiting for the next turn must earn no budget.
        self.switch.set(False)
        return times_ns


def main() -> None:
    address, workload = sys.argv[1:]
    workloads.import_library(workload)
    server = Server(workload)
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(address)
        for line in connection.makefile():
            request, *arguments = json.loads(line)
            answer = getattr(server, request)(*arguments)
            connection.sendall(json.dumps(answer).encode() + b"\n")


if __name__ == "__main__":
    main()

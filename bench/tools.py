"""What a workload can run under."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from results import BenchError
from runner import Runner

Wrapping = tuple[list[str], dict[str, str]]  # the command's first words, and variables

NSIGHT_FOLDERS = ("/opt/nvidia", "/usr/local")
NSYS_PATTERNS = (
    "nsight-systems*/*/bin/nsys",
    "nsight-compute*/*/host/*/nsys",
    "cuda*/nsight-compute*/host/*/nsys",
    "NVIDIA-Nsight-Compute*/host/*/nsys",
)
NSYS_OPTIONS = ("-t", "cuda", "--cuda-graph-trace=node", "-s", "none", "--cpuctxsw=none")


@dataclass
class Tool:
    wrap: Callable[[Path], Wrapping]  # is given the path for its output
    library: str = ""  # in the name of a file that it loads into the process
    optional: bool = False  # the others go on without it, and its exit status is ignored


def plain() -> Tool:
    return Tool(lambda _: ([], {}))


def gtime(runner: Runner, budget: str = "", graphs: str = "", stacks: bool = False) -> Tool:
    """The shim, with a switch that lets one process be compared with itself."""
    shim = runner.build / "bench/libgtime_switched.so"
    if not shim.exists():
        raise BenchError(f"{shim} is missing; scripts/build --tests makes it")
    variables = {"LD_PRELOAD": str(shim), "GTIME_QUIET": "1"}
    if runner.timing:
        variables["GTIME_TIMING"] = runner.timing
    if budget:
        variables["GTIME_MAX_OVERHEAD"] = budget
    if graphs:
        variables["GTIME_GRAPHS"] = graphs
    if stacks:
        variables["GTIME_STACKS"] = "1"
    return Tool(
        lambda run: ([], variables | {"GTIME_OUTPUT": str(run).replace("%", "%%")}), shim.name
    )


def cupti(runner: Runner, keeps_trace: bool) -> Tool:
    def wrap(trace: Path) -> Wrapping:
        trace.mkdir()
        return [], runner.cupti_variables(trace if keeps_trace else None)

    return Tool(wrap, "libcupti_tracer", optional=not keeps_trace)


def nsys() -> Tool | None:
    """Optional, because the copy inside Nsight Compute traces but fails to make its report."""
    installed = (
        str(file)
        for pattern in NSYS_PATTERNS
        for folder in NSIGHT_FOLDERS
        for file in sorted(Path(folder).glob(pattern), reverse=True)
        if "x64" in file.parent.name or file.parent.name == "bin"
    )
    program = shutil.which("nsys") or next(installed, None)
    if program is None:
        return None
    command = [program, "profile", *NSYS_OPTIONS, "-o"]
    return Tool(lambda output: ([*command, str(output)], {}), "ToolsInjection", optional=True)

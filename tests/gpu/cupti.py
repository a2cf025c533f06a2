"""Runs programs under the CUPTI tracer, and reads what it wrote."""

import os
import shutil
import sysconfig
from dataclasses import dataclass
from pathlib import Path

GTIME_KERNELS = ("gtime_stamp", "gtime_gate", "gtime_empty")


@dataclass
class Trace:
    durations_ns: dict[str, list[int]]  # by mangled name
    graph_launches: int
    kernels_in_graphs: int


def toolkit_library_path() -> str:
    """Where this machine keeps CUPTI and the shared runtime, which a copied build cannot know."""
    nvcc = shutil.which("nvcc")
    toolkit = Path(nvcc).resolve().parents[1] if nvcc else Path("/usr/local/cuda")
    folders = [toolkit / "lib64", toolkit / "lib", toolkit / "extras/CUPTI/lib64"]
    folders += Path(sysconfig.get_paths()["purelib"]).glob("nvidia/cu[0-9]*/lib")
    inherited = os.environ.get("LD_LIBRARY_PATH")
    return ":".join(([inherited] if inherited else []) + [str(f) for f in folders if f.is_dir()])


def tracer_variables(build: Path) -> dict[str, str]:
    tracer = build / "tests/libcupti_tracer.so"
    if not tracer.exists():
        raise FileNotFoundError(f"{tracer} is missing: build where the CUDA Toolkit has CUPTI")
    return {"CUDA_INJECTION64_PATH": str(tracer), "LD_LIBRARY_PATH": toolkit_library_path()}


def read_trace(folder: Path) -> Trace:
    durations_ns: dict[str, list[int]] = {}
    graph_launches = set()
    kernels_in_graphs = 0
    for file in folder.glob("*.tsv"):
        for line in file.read_text().splitlines():
            _, duration_ns, correlation, graph, name = line.split("\t")
            if name.startswith(GTIME_KERNELS):
                continue
            if graph != "0":
                graph_launches.add((file.name, correlation))
                kernels_in_graphs += 1
            durations_ns.setdefault(name, []).append(int(duration_ns))
    return Trace(durations_ns, len(graph_launches), kernels_in_graphs)

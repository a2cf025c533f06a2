#!/usr/bin/env python3
"""Compares `gtime inspect` with NVIDIA's cuobjdump, which must be on PATH. No GPU is needed."""

import argparse
import json
import re
import subprocess
import sys
from pathlib import Path

GTIME = Path(__file__).resolve().parents[2] / "build/bin/gtime"


def lines_of(*command):
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, errors="replace") as process:
        yield from process.stdout
    if process.returncode != 0:
        sys.exit(f"{command} ended with {process.returncode}")


def cuobjdump_lines(option, file):
    """Each line, with the architecture of the code that it is about."""
    architecture = None
    for line in lines_of("cuobjdump", option, file):
        if line.startswith("arch = "):
            architecture = line.split()[-1]
        yield architecture, line


def cuobjdump_builds(file):
    # Its list of resources has the device functions too.
    kernels = {
        (line.split()[-1], architecture)
        for architecture, line in cuobjdump_lines("-symbols", file)
        if re.match(r"STT_FUNC +\w+ +STO_ENTRY {3}", line)
    }
    builds = set()
    for architecture, line in cuobjdump_lines("-res-usage", file):
        if line.startswith(" Function "):
            name = line.split()[1].removesuffix(":")
        elif line.startswith("  REG:") and (name, architecture) in kernels:
            used = dict(field.split(":") for field in line.split())
            stack = int(used["STACK"]) if used["STACK"].isdigit() else None
            builds.add((name, architecture, int(used["REG"]), int(used["SHARED"]), stack))
    for architecture, line in cuobjdump_lines("-ptx", file):
        if entry := re.match(r"(?:\.visible |\.weak )?\.entry ([\w$]+)", line):
            builds.add((entry[1], architecture.replace("sm", "compute"), None, None, None))
    return builds


def gtime_builds(file):
    listing = json.loads("".join(lines_of(GTIME, "inspect", "--format=json", file)))
    keys = ("architecture", "registers", "shared_bytes", "stack_bytes")
    return {
        (kernel["mangled"], *(build[key] for key in keys))
        for kernel in listing["kernels"]
        for build in kernel["builds"]
        if build["origin"] == "code_section"
    }


def agrees(file):
    ours, theirs = gtime_builds(file), cuobjdump_builds(file)
    kernels = len({name for name, *_ in ours})
    print(f"{file}: {kernels} kernels, {len(ours)} builds, {len(ours ^ theirs)} differ", flush=True)
    for tool, builds in (("gtime", ours - theirs), ("cuobjdump", theirs - ours)):
        for build in sorted(builds, key=str)[:5]:
            print(f"  only {tool}: {build}")
    return ours == theirs != set()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", help="programs, libraries or fat binaries")
    verdicts = [agrees(file) for file in parser.parse_args().files]
    sys.exit(0 if all(verdicts) else 1)

"""`gtime inspect`: what a file holds, without running it."""

import json
import os
import shutil
import struct
import zlib
from pathlib import Path

import pytest

pytestmark = [pytest.mark.simulator_only, pytest.mark.commands_only]

SAMPLES = Path(__file__).parents[1] / "binaries/samples"
TILED = "_Z5tiledIfEvPT_"
UNKNOWN = (None, None, None, None)
# Registers, scalar registers, shared and stack bytes, as cuobjdump and llvm-readelf print them.
BUILDS = {
    "sm_75": {"plain": (4, None, 0, 0), TILED: (14, None, 1200, 32)},
    "sm_80": {"plain": (8, None, 0, 0), TILED: (16, None, 1200, 32)},
    "sm_90a": {"plain": (8, None, 0, 0), TILED: (14, None, 2224, 32)},
    "sm_100f": {"plain": (8, None, 0, 0), TILED: (14, None, 2224, 32)},
    "compute_80": {"plain": UNKNOWN, TILED: UNKNOWN},
    "compute_90": {"plain": UNKNOWN, TILED: UNKNOWN},
    "compute_100f": {"plain": UNKNOWN, TILED: UNKNOWN},
    "gfx90a:xnack-": {"plain": (2, 6, 0, 0), TILED: (5, 16, 1200, 48)},
    "gfx906": {"plain": (2, 6, 0, 0), TILED: (5, 16, 1200, 48)},
    "gfx1030": {"plain": (2, 6, 0, 0), TILED: (5, 12, 1200, 48)},
}
RESOURCES = ("registers", "scalar_registers", "shared_bytes", "stack_bytes")
# Offsets in an ELF header, and in a fat binary those of its first entry's fields.
E_TYPE, E_MACHINE, E_SHOFF, E_SHNUM = 16, 18, 40, 60
ENTRY_KIND, ENTRY_KEY, ENTRY_EXPANDED_SIZE = 16, 64, 72


def table(gtime, file, *flags, **options):
    return gtime.execute([gtime.tool, "inspect", *flags, file], **options).stdout


def listing(gtime, file, *flags, **options):
    return json.loads(table(gtime, file, "--format", "json", *flags, **options))


def refusal(gtime, *arguments):
    result = gtime.execute([gtime.tool, "inspect", *arguments], status=2)
    assert (result.stdout, result.stderr.count("\n")) == ("", 1)
    return result.stderr


def builds(found):
    by_architecture = {}
    for kernel in found["kernels"]:
        for build in kernel["builds"]:
            resources = tuple(build[key] for key in RESOURCES)
            by_architecture.setdefault(build["architecture"], {})[kernel["mangled"]] = resources
    return by_architecture


def runtimes(found):
    return {use["name"]: (use["linking"], use["library"]) for use in found["runtimes"]}


def holder(gtime, name="libholder.so"):
    return gtime.program("holders") / name


def saved(gtime, data):
    (gtime.folder / "file").write_bytes(data)
    return "file"


def patched(gtime, file, *patches):
    """A copy, with each (offset, struct format, value) written over it."""
    data = bytearray(file.read_bytes())
    for offset, form, value in patches:
        struct.pack_into("<" + form, data, offset, value)
    return saved(gtime, data)


def zlib_bundle(data, claimed_size=None):
    """Version 1, which has no total size."""
    header = struct.pack("<4sHHIQ", b"CCOB", 1, 0, claimed_size or len(data), 0)
    return header + zlib.compress(data)


@pytest.mark.parametrize(
    ("sample", "architectures"),
    [
        ("zstd.fatbin", ["sm_80", "sm_90a", "compute_80"]),
        ("lz4.fatbin", ["sm_80", "sm_90a", "compute_80"]),
        ("plain.fatbin", ["sm_100f", "compute_100f"]),
        ("sm_90a.cubin", ["sm_90a"]),
        ("plain.bundle", ["gfx90a:xnack-", "gfx1030"]),
        ("zstd_2.bundle", ["gfx90a:xnack-"]),
        ("zstd_3.bundle", ["gfx90a:xnack-"]),
        ("version_3.co", ["gfx906"]),
        ("gfx90a.co", ["gfx90a:xnack-"]),
    ],
)
def test_each_format_gives_the_vendors_figures(gtime, sample, architectures):
    found = listing(gtime, SAMPLES / sample)
    assert (found["kind"], found["architectures"]) == ("gpu_code", architectures)
    assert (found["unread"], found["preload"]["reaches"]) == ({}, None)
    assert builds(found) == {name: BUILDS[name] for name in architectures}


def test_bundles_without_a_total_size_can_follow_one_another(gtime):
    first = zlib_bundle((SAMPLES / "plain.bundle").read_bytes())
    found = listing(gtime, saved(gtime, first + (SAMPLES / "lz4.fatbin").read_bytes()))
    assert {"gfx1030", "sm_80"} < builds(found).keys()


def test_a_library_has_its_code_listed_wherever_it_lies(gtime):
    found = listing(gtime, holder(gtime))
    assert (found["kind"], found["stripped"], found["unread"]) == ("shared_library", False, {})
    assert builds(found) == BUILDS
    plain, tiled = found["kernels"]
    assert (plain["name"], tiled["name"]) == ("plain", "void tiled<float>(float*)")
    assert [tiled[key] for key in RESOURCES] == [16, 16, 2224, 48]
    by_name = {build["architecture"]: build for build in tiled["builds"]}
    assert {name: b["origin"] for name, b in by_name.items() if b["origin"] != "code_section"} == {
        "compute_90": "link_leftover",
        "sm_75": "data",
        "gfx906": "data",
    }
    assert [by_name[name]["reserved_shared_bytes"] for name in ("sm_80", "sm_90a")] == [0, 1024]
    only_in_data = listing(gtime, holder(gtime), "--arch", "sm_75")
    assert "2 kernels were found among the file's data" in only_in_data["notes"][0]


def test_code_is_found_without_section_headers(gtime):
    file = patched(gtime, holder(gtime, "shared_cudart"), (E_SHOFF, "Q", 0), (E_SHNUM, "I", 0))
    found = listing(gtime, file)
    assert BUILDS.items() <= builds(found).items()
    assert runtimes(found).keys() == {"cuda_runtime"}


def test_unlinked_code_has_no_figures_yet(gtime):
    found = listing(gtime, SAMPLES / "unlinked.fatbin")
    assert builds(found) == dict.fromkeys(["sm_90", "compute_90"], BUILDS["compute_90"])
    assert ("lto_90" in found["architectures"], found["unread"]) == (True, {"compiler_code": 1})


def test_finished_code_keeps_its_figures_when_it_is_typed_as_relocatable(gtime):
    et_rel = 1
    found = listing(gtime, patched(gtime, SAMPLES / "sm_90a.cubin", (E_TYPE, "H", et_rel)))
    assert builds(found) == {"sm_90a": BUILDS["sm_90a"]}


@pytest.mark.parametrize("patch", [(ENTRY_KIND, "H", 64), (ENTRY_KEY, "Q", 1)])
def test_code_that_cannot_be_read_is_named_and_the_rest_listed(gtime, patch):
    found = listing(gtime, patched(gtime, SAMPLES / "zstd.fatbin", patch))
    assert (len(found["architectures"]), found["unread"]) == (2, {"unknown_format": 1})
    assert "1 piece of GPU code encrypted or in an unknown format" in found["notes"][0]


def test_a_static_cuda_runtime_is_seen_in_a_stripped_program(gtime):
    found = listing(gtime, holder(gtime, "static_cudart"))
    assert (found["kind"], found["stripped"], builds(found)) == ("program", True, BUILDS)
    assert runtimes(found) == {"cuda_runtime": ("static", None), "cuda_driver": ("dlopen", None)}
    assert found["preload"] == {"reaches": True, "obstacle": None}


def test_shared_runtimes_are_named(gtime):
    found = listing(gtime, holder(gtime, "shared_cudart"))
    assert runtimes(found) == {"cuda_runtime": ("shared", "libcudart.so.13")}
    assert "libc.so.6" in found["libraries"]
    driver_only = {"cuda_driver": ("shared", "libcuda.so.1")}
    assert runtimes(listing(gtime, gtime.program("scenarios"))) == driver_only


@pytest.mark.parametrize(
    ("call", "runtime"),
    [
        ("hipLaunchKernel", "hip"),
        ("__hipRegisterFatBinary", "hip"),
        ("cudaMemcpyAsync", "cuda_runtime"),
        ("cuLaunchKernelEx", "cuda_driver"),
        ("cuFileRead", None),
        ("hipblasSgemm", None),
    ],
)
def test_a_runtime_that_is_not_named_is_known_from_the_imports(gtime, call, runtime):
    source = f'extern "C" {{ int {call}(); int cuInit() {{ return {call}(); }} }}'
    gtime.execute(["g++", "-shared", "-fPIC", "-s", "-x", "c++", "-", "-o", "l.so"], stdin=source)
    assert runtimes(listing(gtime, "l.so")) == ({runtime: ("imported", None)} if runtime else {})
    assert ("whose functions it imports" in table(gtime, "l.so")) == bool(runtime)


def test_gtime_does_not_take_its_own_search_texts_for_runtimes(gtime):
    assert runtimes(listing(gtime, gtime.tool)) == dict.fromkeys(
        ["cuda_driver", "hip"], ("dlopen", None)
    )


def test_a_real_hip_program_has_the_kernels_that_a_run_sees(rocm):
    program = rocm.scenario("kernels")[0]
    found = listing(rocm, program)
    assert runtimes(found) == {"hip": ("shared", f"libamdhip64.so.{rocm.release}")}
    assert (found["architectures"], found["preload"]["reaches"]) == (["gfx90a"], True)
    rocm.run(rocm.kernels())
    seen = {row["mangled"] for row in rocm.report()["kernels"]}
    assert set() < seen <= {kernel["mangled"] for kernel in found["kernels"]}


def test_a_hip_runtime_that_is_built_in_is_out_of_reach(rocm):
    runtime = rocm.build / f"rocm/{rocm.release}/libamdhip64.so.{rocm.release}"
    assert runtimes(listing(rocm, runtime))["hip"] == ("itself", runtime.name)
    found = listing(rocm, saved(rocm, runtime.read_bytes().replace(b"libamdhip64", b"libsomeones")))
    assert (runtimes(found)["hip"], found["preload"]["obstacle"]) == (
        ("static", None),
        "static_hip",
    )


@pytest.mark.unsanitized
def test_a_static_program_is_out_of_reach(gtime):
    found = listing(gtime, gtime.program("static_program"))
    assert found["preload"] == {"reaches": False, "obstacle": "static"}


def test_a_file_for_another_processor_is_listed_and_out_of_reach(gtime):
    em_riscv = 243
    found = listing(gtime, patched(gtime, holder(gtime), (E_MACHINE, "H", em_riscv)))
    assert (builds(found), found["preload"]["obstacle"]) == (BUILDS, "other_processor")


def test_a_program_is_found_on_the_path_and_not_run(gtime):
    found = listing(gtime, "touch")
    assert (found["path"], found["kernels"]) == (shutil.which("touch"), [])
    assert (found["runtimes"], gtime.contents()) == ([], [])


def test_the_table_gives_ranges_and_then_the_details(gtime):
    rows, details = table(gtime, holder(gtime, "shared_cudart")).split("\n\n")
    assert [line.split() for line in rows.splitlines()] == [
        ["Registers", "Scalar", "Shared", "Stack", "Kernel"],
        ["2–8", "6", "0", "0", "plain"],
        ["5–16", "12–16", "1,200–2,224", "32–48", "tiled<float>"],
    ]
    details = " ".join(details.split())
    assert "a program, stripped Runtime CUDA runtime, linked as libcudart.so.13 Preload" in details
    assert "void tiled<float>(float*)" in table(gtime, holder(gtime), "--full-names")


@pytest.mark.parametrize(
    ("flags", "env", "names"),
    [
        (["--include", "TILED<float>"], {}, [TILED]),
        (["--include", "plain", "--include", "tiled"], {}, ["plain", TILED]),
        (["--exclude", "^_Z"], {}, ["plain"]),
        ([], {"GTIME_INCLUDE": "plain\r", "GTIME_SKIP": "not for inspect"}, ["plain"]),
        (["--include", "absent"], {}, []),
    ],
)
def test_filters_are_those_of_a_run(gtime, flags, env, names):
    found = listing(gtime, holder(gtime), *flags, env=env)
    assert [kernel["mangled"] for kernel in found["kernels"]] == names
    assert found["kernels_omitted"] == 2 - len(names)


def test_the_table_names_a_filter_that_a_variable_set(gtime):
    assert "1 of 2 pass --exclude pl\n" in table(gtime, holder(gtime), env={"GTIME_EXCLUDE": "pl"})


def test_an_architecture_brings_its_variants(gtime):
    found = listing(gtime, holder(gtime), "--arch", " SM_90, gfx90a ", "--arch=sm_80")
    assert builds(found).keys() == {"sm_80", "sm_90a", "gfx90a:xnack-"}
    assert "no code for 'sm_9'; it has gfx90a:xnack-, " in refusal(
        gtime, "--arch=sm_9", holder(gtime)
    )


def test_a_name_cannot_steer_the_terminal(gtime):
    data = (SAMPLES / "sm_90a.cubin").read_bytes().replace(b"plain", b"\x1b[2J\xff")
    assert "\\x1b[2J\\xff" in table(gtime, saved(gtime, data))
    assert listing(gtime, "file")["kernels"][0]["name"] == "\x1b[2J\ufffd"


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "is empty"),
        (b"#!/bin/sh\n", "is a script"),
        (b"MZ\x90\0", "is a Windows program"),
        (b"!<arch>\n", "is a static library"),
        (b"some text\n", "is not a program, a library or compiled GPU code"),
        (b"\x7fELF\2\1\1", "is damaged"),
    ],
)
def test_a_foreign_file_is_named_for_what_it_is(gtime, data, cause):
    assert f"gtime: file {cause}" in refusal(gtime, saved(gtime, data))


def test_what_is_no_file_is_refused_at_once(gtime):
    os.mkfifo(gtime.folder / "pipe")
    assert "is not a regular file" in refusal(gtime, "pipe")
    assert "is a folder" in refusal(gtime, ".")
    assert "cannot read absent: No such file" in refusal(gtime, "absent")
    assert "name one file" in refusal(gtime)


@pytest.mark.parametrize("sample", ["zstd.fatbin", "lz4.fatbin"])
def test_damaged_code_is_refused_with_its_place(gtime, sample):
    file = patched(gtime, SAMPLES / sample, (ENTRY_EXPANDED_SIZE, "Q", 100))
    assert "is damaged: compressed code cannot be expanded, at byte" in refusal(gtime, file)


def test_sizes_past_the_limits_are_refused(gtime):
    file = patched(gtime, SAMPLES / "zstd.fatbin", (ENTRY_EXPANDED_SIZE, "Q", 1 << 40))
    assert "has a part of over 1 GiB" in refusal(gtime, file)
    bundle = zlib_bundle((SAMPLES / "plain.bundle").read_bytes(), claimed_size=2**32 - 1)
    assert "expands to over 2 GiB" in refusal(gtime, saved(gtime, bundle))

"""--stacks and --by site; and the registers and shared memory that reports give."""

import json
import shutil
import sys
from pathlib import Path

import pytest

NAMES = {"first", "second", "inlined"}


def printed_lines(result):
    return {name: int(line) for name, line in map(str.split, result.stdout.splitlines())}


def sites_of(report):
    return {row["name"]: row["site"] for row in report.kernels()}


def use_a_copy(steps):
    steps.program = shutil.copy(steps.program, steps.gtime.folder / "app")


def test_each_launch_gets_its_function_file_and_line(steps):
    result = steps.run("sites", "--stacks", "--by", "site")
    sites = sites_of(steps.report("--by", "site"))
    assert {name: site["line"] for name, site in sites.items()} == printed_lines(result)
    assert sites["first"]["function"] == "gtime::programs::rig::launch_from_three_sites"
    assert sites["inlined"]["function"].endswith("launch_inlined")
    assert Path(sites["first"]["file"]).name in ("rig_cuda.cpp", "rig_hip.cpp")
    assert sites["first"]["module"] == str(steps.program)
    assert result.says(f"cpp:{sites['first']['line']} in ")


def test_sites_go_under_ranges_and_have_totals(steps):
    steps.run("push=a sites sites pop push=b sites pop", "--stacks")
    assert [site["launches"] for site in steps.report("--by", "site")["sites"]] == [3] * 3
    both = steps.report("--by", "range,site")["sites"]
    assert (
        sorted((*site["range"], site["launches"]) for site in both)
        == [("a", 2)] * 3 + [("b", 1)] * 3
    )


def test_a_graphs_kernels_get_the_site_of_their_capture(steps):
    result = steps.run("capture sites captured replay=4", "--stacks")
    report = steps.report("--by", "site")
    assert {name: site["line"] for name, site in sites_of(report).items()} == printed_lines(result)
    assert [row["launches"] for row in report.kernels()] == [4] * 3


def test_a_stripped_program_gives_offsets(steps):
    use_a_copy(steps)
    steps.gtime.execute(["strip", steps.program])
    steps.run("sites", "--stacks")
    sites = sites_of(steps.report("--by", "site")).values()
    assert len({site["offset"] for site in sites}) == len(NAMES)
    assert all(site["text"] == f"app+{site['offset']:#x}" for site in sites)


def test_lines_are_found_in_a_separate_file(steps):
    use_a_copy(steps)
    steps.gtime.execute(["objcopy", "--only-keep-debug", "app", "app.debug"])
    steps.gtime.execute(["objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", "app"])
    lines = printed_lines(steps.run("sites", "--stacks"))
    assert sites_of(steps.report("--by", "site"))["first"]["line"] == lines["first"]


@pytest.mark.parametrize(
    ("change", "warning"), [("rebuilt", "has changed"), ("removed", "is gone"), ("cut", "app ")]
)
def test_a_file_that_is_not_the_one_that_ran_gives_no_lines(steps, change, warning):
    use_a_copy(steps)
    steps.run("sites", "--stacks")
    start = steps.program.read_bytes()[:4096]
    steps.program.unlink()
    if change == "rebuilt":
        shutil.copy(steps.gtime.program("scenarios"), steps.program)
    elif change == "cut":
        steps.program.write_bytes(start)
    report = steps.report("--by", "site")
    assert {(site["line"], site["function"]) for site in sites_of(report).values()} == {
        (None, None)
    }
    assert any(warning in each and "offsets and no lines" in each for each in report["warnings"])


def test_without_stacks_the_sites_come_from_samples(steps):
    exact = steps.run(["sites"] * 200, "--stacks").stdout
    expected = sites_of(steps.report("--by", "site"))
    assert not steps.report("--by", "site")["sites_sampled"]
    result = steps.run(["sites"] * 200, "--by", "site")
    assert (result.stdout, result.says("by sampled stacks")) == (exact, True)
    report = steps.report("--by", "site")
    assert (sites_of(report), report["sites_sampled"]) == (expected, True)
    assert report.launches() == dict.fromkeys(NAMES, 200)


def test_under_sampling_each_site_keeps_its_count(steps):
    steps.run(["sites"] * 200, "--stacks", "--sample", 50)
    assert [site["launches"] for site in steps.report("--by", "site")["sites"]] == [200] * 3


def test_the_site_of_hips_chevrons_is_past_the_compilers_stub(rocm):
    rocm.run(rocm.scenario("chevrons"), "--stacks")
    site = rocm.report("--by", "site").row("void algebra::scale<float, 4>(unsigned long, float*)")[
        "site"
    ]
    assert "<<<" in Path(site["file"]).read_text().splitlines()[site["line"] - 1]


def test_a_kernel_that_amds_runtime_captured_gets_the_site_of_that(rocm):
    rocm.run(rocm.scenario("entry_points", "link"), "--stacks")
    sites = [row["site"]["function"] for row in rocm.report("--by", "site").rows("brief")]
    assert sites == ["gtime::programs::try_launch"]


@pytest.mark.unsanitized
def test_python_gives_the_users_own_line(gtime):
    program = Path(__file__).with_name("python_program.py")
    result = gtime.run([sys.executable, program, gtime.program("libplugin.so"), 0], "--stacks")
    report = gtime.report("--by", "site")
    sites = sites_of(report)
    assert sites.pop("on_thread")["text"].startswith("no Python frame; ")
    assert {name: site["text"] for name, site in sites.items()} == {
        name: f"python_program.py:{line} in forward" for name, line in printed_lines(result).items()
    }


@pytest.mark.unsanitized
@pytest.mark.parametrize("depth", [100, 200])
def test_a_python_stack_that_is_cut_before_the_users_line_gets_a_warning(gtime, depth):
    program = Path(__file__).with_name("python_program.py")
    gtime.run([sys.executable, program, gtime.program("libplugin.so"), depth], "--stacks")
    report = gtime.report("--by", "site")
    is_users = sites_of(report)["through_package"]["text"].startswith("python_program.py")
    is_warned_of = any("128 Python frames" in warning for warning in report["warnings"])
    assert (is_users, is_warned_of) == (depth < 128, depth > 128)


@pytest.mark.simulator_only
def test_registers_come_from_the_driver(steps):
    steps.run("launch=work capture launch=node,1 captured replay=1")
    report = steps.report()
    taken = {"registers": 32, "static_shared_bytes": 0, "local_bytes": 0, "vary": False}
    assert [report.row(name)["resources"] for name in ("work", "node")] == [taken] * 2
    assert "Regs" in steps.table("--by", "shape")


def test_hips_registers_are_those_in_the_program(rocm):
    command = rocm.scenario("entry_points", "link")
    rocm.run(command)
    listing = json.loads(
        rocm.execute([rocm.tool, "inspect", "--format", "json", command[0]]).stdout
    )
    report = rocm.report()
    registers = {kernel["name"]: kernel["registers"] for kernel in listing["kernels"]}
    # The first is launched by its stub, and the second as a module's function.
    for name, shared_bytes in (("work", 256), ("other", 512)):
        taken = report.row(name)["resources"]
        assert (taken["registers"], taken["static_shared_bytes"]) == (registers[name], shared_bytes)
        assert taken["registers"] > 0

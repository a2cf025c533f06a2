"""gtime attach and gtime.record() on real frameworks."""

import contextlib
import json
import sys
from collections import Counter
from pathlib import Path

import pytest
import running
from conftest import run

STEPS = 20
JOBS = [*running.PYTHON_JOBS, *running.CPP_JOBS]


@pytest.fixture(scope="module")
def build(request):
    return request.config.getoption("build").resolve()


@pytest.fixture(scope="module")
def warm_jobs(request, build, tmp_path_factory):
    """Each job twice: as it is, and paused under gtime-run. They all start side by side."""
    items = [item for item in request.session.items if "name" in item.fixturenames]
    names = {item.callspec.params["name"] for item in items if item.path == Path(__file__)}
    with contextlib.ExitStack() as stack:
        jobs = {}
        for name in names:
            reference = tmp_path_factory.mktemp(name)
            plain = stack.enter_context(running.job(build, name))
            paused = stack.enter_context(running.paused_under_gtime_run(build, name, reference))
            jobs[name] = plain, paused, reference
        yield jobs


def direct_launches(report):
    """With --by graph: the kernels outside graphs, the copies, and the replays."""
    counts = Counter(replays=sum(graph["launches"] for graph in report["graphs"]))
    for row in report["kernels"] + report["copies"]:
        if row["kind"] != "graph" and not row["graph"]:
            counts[row.get("mangled", row["name"])] += row["launches"]
    return +counts


@pytest.mark.parametrize("name", JOBS)
def test_attach_gives_the_launches_and_replays_that_gtime_run_does(
    build, warm_jobs, name, tmp_path
):
    plain, paused, reference = warm_jobs[name]
    plain.answer()
    with running.attached(build, plain.pid, tmp_path) as first_line:
        assert plain.steps(STEPS)["wrong"] == 0
    assert f"timing process {plain.pid} " in first_line
    assert (plain.steps(2)["wrong"], plain.finish()) == (0, 0)

    paused.answer()
    running.resume(build, reference)
    paused.steps(STEPS)
    assert paused.finish() == 0
    late, whole = (running.report(build, each, "--by", "graph") for each in (tmp_path, reference))
    counts = direct_launches(late)
    print(f"{counts.total() / STEPS} a step, {counts['replays'] / STEPS} of them replays")
    assert counts == direct_launches(whole) != {}
    assert ("graph" in name or "cpp" in name) <= (counts["replays"] > 0)
    assert (late["complete"], late["run"]["began_late"]) == (True, True)


def test_200_attaches_change_no_result_of_a_busy_program(build, tmp_path):
    options = [[], ["--stacks"], ["--max-overhead", "1%"], ["--sample", "9"]]
    with running.job(build, "cpp_threads") as job:
        job.answer()
        with job.busy() as answer:
            for turn in range(200):
                command = [build / "bin/gtime", "attach", str(job.pid), "-o", tmp_path, "--quiet"]
                run([*command, "--overwrite", "--record-for", "30ms", *options[turn % 4]], {})
                report = running.report(build, tmp_path)
                assert report["complete"] and report["launches"] > 0
        print(answer)
        assert (answer["wrong"], job.finish()) == (0, 0)


BLOCKS = """
import json, sys, gtime
if sys.argv[1] == "after":
    import running_job
    step = running_job.graph()
    step()
else:
    with gtime.record():
        import running_job
        step = running_job.graph()
        step()
import torch
ones = torch.ones(4096, 4096, device="cuda")
for _ in range(50):
    ones @ ones
with gtime.record() as run:
    for _ in range(300):
        step()
    with gtime.range("mine"), torch.cuda.nvtx.range("theirs"):
        for _ in range(7):
            ones.sin()
print(json.dumps(run.report(by="range")))
"""


@pytest.mark.parametrize("way", ["before", "after", "under gtime-run"])
def test_a_block_of_pytorch_has_its_launches_and_no_others(build, way, tmp_path):
    before = [build / "bin/gtime-run", "-o", tmp_path] if way == "under gtime-run" else []
    variables = {"PYTHONPATH": f"{build / 'lib/python'}:{Path(__file__).parent}"}
    report = json.loads(run([*before, sys.executable, "-c", BLOCKS, way], variables)[0])
    assert (report["complete"], report["run"]["began_late"]) == (True, way == "after")
    assert [graph["launches"] for graph in report["graphs"]] == [600]
    (sines,) = (row for row in report["kernels"] if row["range"])
    assert (sines["range"], sines["launches"]) == (["mine", "theirs"], 7)
    assert "unfinished_at_exit" not in sines["untimed"]
    assert all(row["launches"] % 300 == 0 for row in report["kernels"] if not row["range"])
    assert (report["graphs"][0]["kernel_launches"] > 0) == (way != "after")
    assert any("gemm" in row["name"] and row["timed"] for row in report["kernels"]) == (
        way != "after"
    )


@pytest.mark.parametrize("program", ["cpp", "encoder", "jax"])
def test_cuda_injection_path_sees_what_the_preload_does(build, program, tmp_path):
    def launches(folder, *launcher):
        before = [build / "bin/gtime-run", "-o", tmp_path / folder, "--quiet", *launcher]
        with running.job(build, program, before) as job:
            job.answer()
            assert (job.steps(STEPS)["wrong"], job.finish()) == (0, 0)
        report = running.report(build, tmp_path / folder, "--by", "graph")
        assert (report["complete"], report["run"]["began_late"]) == (True, bool(launcher))
        # JAX's tuner launches as often as it likes.
        return {
            name: n for name, n in direct_launches(report).items() if program != "jax" or n == 25
        }

    injection = f"CUDA_INJECTION64_PATH={build / 'lib/libgtime.so'}"
    assert launches("injected", "env", "LD_PRELOAD=", injection) == launches("preloaded") != {}

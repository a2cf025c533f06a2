"""torchrun with two ranks and NCCL, a hang in a collective, and an illegal access."""

import json
import sys
from pathlib import Path

import pytest
from conftest import run
from job import STEPS

JOB = Path(__file__).with_name("job.py")
TORCHRUN = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node=2"]
BUDGET = ["--max-overhead", "1%"]


@pytest.fixture
def tools(request, tmp_path, monkeypatch):
    folder = request.config.getoption("build").resolve() / "bin"
    monkeypatch.chdir(tmp_path)
    return folder


def report_of(tools, *flags):
    assert len(list(Path().glob("*.gtime"))) == 1
    return json.loads(run([tools / "gtime", "report", "--format=json", *flags], {})[0])


def test_gtime_run_inside_torchrun(tools):
    stdout, summary = run(
        [*TORCHRUN, "--no-python", tools / "gtime-run", sys.executable, JOB, "even"], {}
    )
    print(summary)
    report = report_of(tools, "--by", "rank")
    assert (stdout.split(), summary.count("GPU time ")) == (["1.0", "1.0"], 1)
    collectives = [row for row in report["kernels"] if "nccl" in row["name"]]
    assert sorted((row["rank"], row["launches"]) for row in collectives) == [(0, STEPS), (1, STEPS)]
    (slow,) = report["ranks"]["stragglers"]
    assert slow["rank"] == 1 and "spin_kernel" in slow["kernel"]["name"]
    assert (len(report["devices"]), report["complete"]) == (1, True)


@pytest.mark.parametrize("flags", [[], ["--sample", "1000000"]], ids=["timed", "sampled"])
def test_a_rank_that_waits_for_a_late_one_is_reported_and_goes_on(tools, flags):
    stdout, summary = run(
        [tools / "gtime-run", "--hang-after", "2s", *flags, *TORCHRUN, JOB, "late"], {}
    )
    print(summary)
    assert stdout.split() == ["1.0", "1.0"] and "gtime: hang on stream" in summary
    hangs = report_of(tools)["incidents"]
    assert {(hang["process"]["rank"], hang["ended"] is None) for hang in hangs} == {(0, False)}
    assert any("nccl" in each["name"] for hang in hangs for each in hang["in_flight"])


@pytest.mark.parametrize("flags", [[], BUDGET], ids=["timed", "budget"])
def test_an_illegal_access_names_its_kernel(tools, flags):
    _, summary = run([tools / "gtime-run", *flags, sys.executable, JOB, "illegal"], {}, status=1)
    print(summary[-2500:])
    (fault,) = report_of(tools)["incidents"]
    assert (fault["kind"], fault["error"]) == ("fault", "CUDA_ERROR_ILLEGAL_ADDRESS")
    assert "scribble" in fault["text"]

"""A run gives away no secret, and is written nowhere but in its folder."""

import stat

import pytest
from jobs import run_job

pytestmark = [pytest.mark.simulator_only, pytest.mark.commands_only]


def test_no_file_holds_a_secret_from_the_command_or_the_environment(gtime):
    command = gtime.scenario("one_batch", "work", "--api-key", "s3cret", "db.password=s3cret")
    gtime.run(command, env={"HF_TOKEN": "s3cret", "CUDA_SECRET": "s3cret"})
    assert not any(b"s3cret" in file.read_bytes() for file in gtime.files("*"))
    report = gtime.report()
    for recorded in (report["run"]["command"], report["processes"][0]["command"]):
        assert recorded[-3:] == ["--api-key", "***", "db.password=***"]


@pytest.mark.unsanitized
def test_the_umask_is_honoured(gtime):
    gtime.execute(["sh", "-c", 'umask 027; exec "$@"', "-", *gtime.under_gtime(gtime.kernels())])
    assert stat.S_IMODE((gtime.folder / gtime.RUN).stat().st_mode) == 0o750
    assert {stat.S_IMODE(file.stat().st_mode) for file in gtime.files("*")} == {0o640}


def test_no_planted_link_is_followed(cuda_steps):
    gtime = cuda_steps.gtime
    (elsewhere := gtime.folder / "elsewhere").mkdir()
    (gtime.folder / "slurm-77.0.gtime").symlink_to(elsewhere)
    (run := gtime.folder / "slurm-77.0_.gtime").mkdir()
    for name in ("gtime.pulse", "gtime.pulse.new", "0.1.gtime-left", "0.whole.gtime-mark"):
        (run / name).symlink_to(elsewhere / name)
    run_job(cuda_steps, ["launch=work"] * 2)
    assert len(gtime.report(run=run)["processes"]) == 2
    (gtime.folder / "slurm-77.0_-2.gtime").symlink_to(elsewhere)
    run_job(cuda_steps, ["launch=work"] * 2)
    assert len(gtime.report(run="slurm-77.0_-2_.gtime")["processes"]) == 2

    (gtime.folder / gtime.RUN).mkdir()
    (gtime.folder / gtime.RUN / "gtime.run").symlink_to(elsewhere / "victim")
    cuda_steps.run("launch=work", status=125)
    assert list(elsewhere.iterdir()) == []

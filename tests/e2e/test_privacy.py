"""A run gives away no secret, and is written nowhere but in its folder."""

import stat

import pytest
from jobs import run_job

pytestmark = [pytest.mark.simulator_only, pytest.mark.commands_only]


SECRETS = ["--api-key", "s3cret", "db.password=s3cret", "-ps3cret", "https://host/?sig=s3cret"]


def commands_of(gtime):
    report = gtime.report()
    return [report["run"]["command"], report["processes"][0]["command"]]


def record(gtime, way, command, keep=False):
    variables = {"HF_TOKEN": "s3cret", "CUDA_SECRET": "s3cret"}
    if way == "gtime-run":
        gtime.run(command, *["--keep-arguments"] * keep, env=variables)
    else:
        settings = {"GTIME_OUTPUT": gtime.RUN, "GTIME_KEEP_ARGUMENTS": int(keep)}
        gtime.preload(command, variables | settings)


@pytest.mark.parametrize("way", ["gtime-run", "preload"])
def test_no_file_holds_a_secret_from_the_command_or_the_environment(gtime, way):
    record(gtime, way, gtime.scenario("one_batch", "work", *SECRETS, "", ""))
    assert not any(b"s3cret" in file.read_bytes() for file in gtime.files("*"))
    kept = ["--api-key", "***", "db.password=***", "-p***", "***", "", ""]
    assert commands_of(gtime) == [[str(gtime.program("scenarios")), "***", "***", *kept]] * 2


@pytest.mark.parametrize("way", ["gtime-run", "preload"])
def test_keep_arguments_keeps_them_all(gtime, way):
    command = gtime.scenario("one_batch", "work", *SECRETS, *range(5000))
    record(gtime, way, command, keep=True)
    assert commands_of(gtime) == [[str(word) for word in command]] * 2


def test_a_long_command_is_cut(gtime):
    command = gtime.scenario("one_batch", "work", *range(50_000))
    gtime.run(command)
    for *kept, last in commands_of(gtime):
        assert 2040 < len(" ".join(kept)) <= 2048
        assert last == f"[{len(command) - len(kept)} more]"


@pytest.mark.parametrize(
    ("title", "keep", "is_shown"),
    [("ray::Worker", False, True), ("job -p s3cret", False, False), ("job -p s3cret", True, True)],
)
def test_a_process_that_sets_its_title(gtime, title, keep, is_shown):
    record(gtime, "gtime-run", gtime.scenario("retitled", title, "--batch", 8), keep)
    started_with, recorded = commands_of(gtime)
    assert recorded == ([title] if is_shown else started_with)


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

"""The ranks of one job land in one run, and a later job in another."""

import functools
import shutil
import signal

import pytest
from harness import BATCH, Steps
from jobs import hydra, ranks_of, run_job, slurm, started, torch, training

pytestmark = pytest.mark.simulator_only

WORK = "launch=work"
INTO_RUN = ("-o", "run.gtime")
OWN_FAILURE = 125
AS_ROOT = {"OMPI_ALLOW_RUN_AS_ROOT": 1, "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": 1}
SUMMARY = "GPU time "


@pytest.fixture
def mpirun(installed, tmp_path_factory):
    # Jobs that start side by side would race to make and remove one folder in /tmp.
    options = ["--mca", "orte_tmpdir_base", tmp_path_factory.mktemp("mpi")]
    return [installed("mpirun"), "--oversubscribe", "--mca", "oob_tcp_if_include", "lo", *options]


def programs_of(commands):
    """As mpirun takes a command for each rank."""
    return [word for command in commands for word in (":", "-n", 1, *command)][1:]


@pytest.mark.unsanitized
@pytest.mark.parametrize("way", ["inside", "outside", "preload"])
def test_open_mpi_with_one_slow_rank(cuda_steps, mpirun, way):
    gtime = cuda_steps.gtime
    # The slow rank comes last to the collective, and so waits least in it.
    words = [training(2.4, 0.1) if rank == 2 else training(2.0, 0.5) for rank in range(4)]
    prefix = {"inside": [gtime.runner], "preload": ["env", f"LD_PRELOAD={gtime.shim}"]}.get(way, [])
    command = [*mpirun, *programs_of([*prefix, *cuda_steps.command(each)] for each in words)]
    result = gtime.execute([gtime.runner, *command] if way == "outside" else command, AS_ROOT)

    assert result.stderr.count(SUMMARY) == (0 if way == "preload" else 1)
    assert way == "preload" or result.says("Straggler rank 2 on")
    (run,) = gtime.contents()
    report = gtime.report(run=run)
    assert (report["state"], report["complete"], ranks_of(report)) == (
        "finished",
        True,
        [0, 1, 2, 3],
    )
    (straggler,) = report["ranks"]["stragglers"]
    assert (straggler["rank"], straggler["kernel"]["name"]) == (2, "gemm")
    assert straggler["excess"] == pytest.approx(8 / 42, abs=0.02)

    gtime.execute([gtime.runner, *command] if way == "outside" else command, AS_ROOT)
    assert len(gtime.contents()) == 2
    assert gtime.report(run=run)["launches"] == report["launches"]


@pytest.mark.unsanitized
@pytest.mark.parametrize("own_list", [False, True])
def test_open_mpi_takes_gtime_to_another_host(cuda_steps, mpirun, own_list):
    gtime = cuda_steps.gtime
    agent = gtime.folder / "agent"
    agent.write_text('#!/bin/sh\nshift\nexec env -i PATH="$PATH" sh -c "$*"\n')
    agent.chmod(0o755)
    afar = [*mpirun, "--mca", "plm_rsh_agent", agent, "--host", "127.0.0.2:2", "-n", 2]
    # With a list of its own, mpirun would refuse gtime's -x and the job would fail.
    variables = {"OMPI_MCA_mca_base_env_list": "LD_LIBRARY_PATH"} if own_list else {}
    forward = [] if own_list else ["-x", "LD_LIBRARY_PATH"]
    gtime.run([*afar, *forward, *cuda_steps.command(WORK)], env=AS_ROOT | variables)
    assert ranks_of(gtime.report()) == ([] if own_list else [0, 1])


@pytest.mark.unsanitized
def test_a_rank_that_fails_prints_the_summary_before_mpirun_kills_the_rest(cuda_steps, mpirun):
    gtime = cuda_steps.gtime
    commands = [gtime.scenario("fault", "abort"), *[cuda_steps.command(f"{WORK} sleep=20000")] * 2]
    command = [*mpirun, *programs_of([gtime.runner, *each] for each in commands)]
    result = gtime.execute(command, AS_ROOT, status=128 + signal.SIGABRT)
    assert result.stderr.count(SUMMARY) == 1 and result.says("Fault stream 1 of GPU 0, rank 0")


@pytest.mark.parametrize("vendor", ["cuda", "hip"])
def test_the_tasks_of_a_slurm_step(gtime, vendor):
    steps = Steps(gtime, vendor)
    said = run_job(steps, [training(), training(2.4), training()])
    assert (said.count(SUMMARY), gtime.contents()) == (1, ["slurm-77.0.gtime"])
    assert "Straggler rank 1 on" in said
    report = gtime.report(run=None)
    assert {process["job"] for process in report["processes"]} == {"77"}
    assert (ranks_of(report), report["run"]["exit_code"]) == ([0, 1, 2], 0)
    run_job(steps, [WORK] * 2, launcher=functools.partial(slurm, step=1))
    assert gtime.contents() == ["slurm-77.0.gtime", "slurm-77.1.gtime"]


def test_hip_ranks_on_amds_runtime_under_slurm(rocm):
    for rank in range(2):
        rocm.execute([rocm.runner, *INTO_RUN, *rocm.kernels()], slurm(rank, 2))
    report = rocm.report()
    assert (ranks_of(report), report["launches"]) == ([0, 1], 2 * BATCH)


def test_a_batch_script_is_no_rank(gtime):
    script = {"SLURM_JOB_ID": 77, "SLURM_PROCID": 0, "SLURM_NTASKS": 4, "ENVIRONMENT": "BATCH"}
    assert gtime.run(gtime.kernels(), env=script).says(SUMMARY)
    assert gtime.report()["ranks"]["missing"] == []


@pytest.mark.parametrize("launcher", [slurm, torch])
def test_a_later_job_with_the_same_variables_goes_beside(cuda_steps, launcher):
    for _ in range(3):
        assert run_job(cuda_steps, [WORK] * 3, launcher=launcher).count(SUMMARY) == 1
    gtime = cuda_steps.gtime
    assert [ranks_of(gtime.report(run=run)) for run in gtime.contents()] == [[0, 1, 2]] * 3
    refusal = gtime.execute([gtime.tool, "report", *gtime.contents()], status=2)
    assert refusal.says("is not of the same job as")


def test_a_later_job_under_a_bare_preload_goes_beside(cuda_steps):
    gtime = cuda_steps.gtime
    for rank in (0, 1, 1, 0):
        gtime.preload(gtime.scenario("spawned_child"), torch(rank, 2))
    assert [ranks_of(gtime.report(run=run)) for run in gtime.contents()] == [[0, 0, 1, 1]] * 2


@pytest.mark.parametrize("launcher", [slurm, torch])
def test_a_later_job_is_refused_a_named_folder_or_replaces_the_run(cuda_steps, launcher):
    ranks = 6
    run = functools.partial(run_job, cuda_steps, launcher=launcher)
    run(["launch=old"] * ranks, *INTO_RUN)
    assert "holds another run" in run(["launch=new"] * ranks, *INTO_RUN, status=OWN_FAILURE)
    assert cuda_steps.report().launches() == {"old": ranks * BATCH}
    assert run(["launch=new"] * ranks, *INTO_RUN, "--overwrite").count(SUMMARY) == 1
    assert cuda_steps.report().launches() == {"new": ranks * BATCH}


def test_a_job_that_is_going_on_is_not_replaced(cuda_steps):
    gtime = cuda_steps.gtime
    run_job(cuda_steps, [WORK, None], *INTO_RUN)
    with started(cuda_steps, [None, f"{WORK} wait"], *INTO_RUN):
        gtime.await_report(lambda report: ranks_of(report) == [0, 1])
        later = functools.partial(slurm, step=1)
        said = run_job(
            cuda_steps, [WORK] * 2, *INTO_RUN, "--overwrite", launcher=later, status=OWN_FAILURE
        )
    assert "still going on" in said


def test_ranks_that_torchrun_starts_again_stay_in_their_run(cuda_steps):
    for restarts in range(2):
        again = functools.partial(torch, restarts=restarts)
        assert run_job(cuda_steps, [WORK] * 2, *INTO_RUN, launcher=again).count(SUMMARY) == 1
    assert ranks_of(cuda_steps.report()) == [0, 0, 1, 1]


def fake_torchrun(gtime, script):
    torchrun = gtime.folder / "torchrun"
    torchrun.write_text(f"#!/bin/sh\n{script}\n")
    torchrun.chmod(0o755)
    return torchrun


@pytest.mark.unsanitized
def test_gtime_run_outside_torchrun_on_two_nodes(cuda_steps):
    gtime = cuda_steps.gtime
    torchrun = fake_torchrun(gtime, 'export RANK="$3" WORLD_SIZE=2\nshift 3\nexec "$@"')
    said = ""
    for node in range(2):
        words = [torchrun, "--nnodes=2", "--node_rank", node, *cuda_steps.command(WORK)]
        said += gtime.execute([gtime.runner, *words]).stderr
    assert (said.count(SUMMARY), len(gtime.contents())) == (1, 2)
    assert ranks_of(gtime.report(run=None)) == [0, 1]


@pytest.mark.unsanitized
def test_torchrun_in_the_pods_of_kubeflow(cuda_steps):
    gtime = cuda_steps.gtime
    torchrun = fake_torchrun(gtime, 'RANK=$PET_NODE_RANK WORLD_SIZE=2 exec "$@"')
    said = ""
    for node in range(2):
        pod = {"PET_NNODES": 2, "PET_NODE_RANK": node, "RANK": node, "WORLD_SIZE": 16}
        command = [gtime.runner, *INTO_RUN, torchrun, *cuda_steps.command(WORK)]
        said += gtime.execute(command, pod).stderr
    assert (said.count(SUMMARY), ranks_of(gtime.report())) == (1, [0, 1])


@pytest.mark.parametrize("way", ["inside", "preload"])
def test_jobs_of_unknown_size_one_after_another(gtime, way):
    for size in (2, 4, 3):
        # The highest comes first, and finds its slot free in a smaller job's run.
        for rank in reversed(range(size)):
            variables = hydra(rank, size, port=1000 * size)
            if way == "inside":
                said = gtime.execute([gtime.runner, *gtime.kernels()], variables).stderr
            else:
                gtime.preload(gtime.kernels(), variables)
        assert way == "preload" or SUMMARY in said
    runs = sorted(ranks_of(gtime.report(run=run)) for run in gtime.contents())
    assert runs == [[0, 1], [0, 1, 2], [0, 1, 2, 3]]


def test_a_job_of_unknown_size_with_two_proxies_on_one_host(cuda_steps):
    def launcher(rank, size):
        return {"PMI_ID": rank, "PMI_PORT": f"node.invalid:{4000 + rank % 2}"}

    with started(cuda_steps, [f"{WORK} wait"] * 4, *INTO_RUN, launcher=launcher) as ranks:
        cuda_steps.gtime.await_report(lambda report: ranks_of(report) == [0, 1, 2, 3])
        assert sum(rank.finish().says(SUMMARY) for rank in ranks) == 1


@pytest.mark.unsanitized
@pytest.mark.parametrize("way", ["inside", "outside"])
def test_a_rank_of_a_job_of_unknown_size_may_come_after_the_others_have_ended(gtime, way):
    script = 'for rank in 0 1 2; do PMI_ID=$rank PMI_PORT=node.invalid:1 "$@" || exit; done'
    runner, launcher = [gtime.runner, *INTO_RUN], ["sh", "-c", script, "-"]
    gtime.execute(
        [*(launcher + runner if way == "inside" else runner + launcher), *gtime.kernels()]
    )
    report = gtime.report()
    assert (ranks_of(report), report["ranks"]["size"], report["complete"]) == ([0, 1, 2], 3, True)


def test_the_summary_has_the_first_failure_and_needs_no_rank_that_was_killed(cuda_steps):
    gtime = cuda_steps.gtime
    words = [f"{WORK} wait", f"{WORK} wait abort", f"{WORK} wait"]
    with started(cuda_steps, words, *INTO_RUN) as (last, failing, killed):
        gtime.await_report(lambda report: ranks_of(report) == [0, 1, 2])
        killed.popen.kill()
        killed.finish()
        assert failing.finish().says(SUMMARY)
        result = last.finish()
    assert (result.status, result.says(SUMMARY)) == (0, True)
    assert gtime.report()["run"]["signal"] == signal.SIGABRT


def test_folders_from_several_hosts_are_read_together(cuda_steps):
    gtime = cuda_steps.gtime
    said = run_job(cuda_steps, [training(), training(), None, None], "-o", "a")
    assert "2 of the job's 4 ranks have written here" in said
    run_job(cuda_steps, [None, None, training(), training(2.5)], "-o", "b")
    alone = gtime.report(run="a")
    assert alone["ranks"]["missing"] == [2, 3]
    assert "ranks 2-3 of 4 are missing" in " ".join(alone["warnings"])

    shutil.copytree(gtime.folder / "a", gtime.folder / "a again")
    both = gtime.report("a", "a again", run="b")
    assert (ranks_of(both), both["ranks"]["missing"]) == ([0, 1, 2, 3], [])
    assert [straggler["rank"] for straggler in both["ranks"]["stragglers"]] == [3]
    trace = gtime.execute([gtime.tool, "export", "--format", "chrome", "-o", "-", "a", "b"]).stdout
    assert trace.count('"kernel"') == both["timed"]


def test_only_the_chosen_ranks_record(cuda_steps):
    gtime = cuda_steps.gtime
    said = run_job(cuda_steps, [WORK] * 4, *INTO_RUN, "--ranks", " 1, 2 - 2")
    report = gtime.report()
    assert (ranks_of(report), report["ranks"]["missing"], said.count(SUMMARY)) == ([1, 2], [], 1)
    others = functools.partial(gtime.preload, gtime.kernels())
    calls = gtime.driver_calls(lambda env: others(env | slurm(0, 4)), env={"GTIME_RANKS": 1})
    assert "cuEventCreate" not in calls

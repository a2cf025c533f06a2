"""Starts the ranks of a job with the variables that a launcher would give them."""

import contextlib

from harness import MS


def slurm(rank, size, step=0):
    return {
        "SLURM_JOB_ID": 77,
        "SLURM_STEP_ID": step,
        "SLURM_PROCID": rank,
        "SLURM_NTASKS": size,
        "SLURM_STEP_NUM_TASKS": size,
    }


def torch(rank, size, restarts=0):
    """On several nodes, where nothing tells one job from the next."""
    return {
        "RANK": rank,
        "WORLD_SIZE": size,
        "LOCAL_WORLD_SIZE": 1,
        "MASTER_ADDR": "head",
        "MASTER_PORT": 29500,
        "TORCHELASTIC_RUN_ID": "none",
        "TORCHELASTIC_RESTART_COUNT": restarts,
    }


def hydra(rank, size, port=4000):
    """MPICH's mpiexec -pmi-port on two hosts. It tells no rank the size."""
    return {"PMI_ID": rank, "PMI_PORT": f"node{rank % 2}.invalid:{port + rank % 2}"}


def training(gemm_ms=2.0, collective_ms=1.0, gemms=20):
    return (
        f"launch=gemm,{gemms},{round(gemm_ms * MS)} launch=relu,20,{MS // 10} "
        f"launch=ncclDevKernel_AllReduce,20,{round(collective_ms * MS)} "
    )


@contextlib.contextmanager
def started(steps, words_by_rank, *flags, launcher=slurm, size=None, env=None):
    """Each rank has a gtime-run of its own."""
    gtime = steps.gtime
    with contextlib.ExitStack() as stack:
        yield [
            stack.enter_context(
                gtime.start(
                    [gtime.runner, *flags, *steps.command(words)],
                    steps.env | launcher(rank, size or len(words_by_rank)) | (env or {}),
                )
            )
            for rank, words in enumerate(words_by_rank)
            if words is not None
        ]


def run_job(steps, words_by_rank, *flags, status=0, **options):
    """Returns what all the ranks wrote to stderr, with its lines joined."""
    with started(steps, words_by_rank, *flags, **options) as ranks:
        results = [rank.finish() for rank in ranks]
    assert [result.status for result in results] == [status] * len(results), results
    return " ".join(" ".join(result.stderr for result in results).split())


def ranks_of(report):
    return sorted(process["rank"] for process in report["processes"])

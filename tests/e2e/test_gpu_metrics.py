"""Clocks, power, throttling, memory, energy and other processes, through NVML."""

import contextlib
import os
import re
import shlex
import shutil
import signal

import pytest
from harness import BATCH, Steps, await_value
from jobs import ranks_of, started
from nvml import await_polls, metrics_of, with_nvml

pytestmark = pytest.mark.commands_only
simulated = pytest.mark.simulator_only

MIB = 1 << 20
BUSY = "serve=work"
# Enough for several looks at the processes.
POLLS = 5


def record(steps, polls=2, command=None, **controls):
    """The metrics of a run that lasts for so many polls."""
    gtime = steps.gtime
    command = gtime.under_gtime(command or steps.command(BUSY))
    with gtime.start(command, with_nvml(gtime, **controls)) as process:
        await_polls(gtime, polls)
        assert process.finish().status == 0
    return metrics_of(gtime.report())


def card_text(gtime):
    return re.search(r"^Card +(.*)", gtime.table(env={"COLUMNS": 200}), re.MULTILINE)[1]


def calls_in(log):
    """Pairs of a process id and a function."""
    return [line.split() for line in log.read_text().splitlines()] if log.exists() else []


@contextlib.contextmanager
def stranger(steps):
    """A process outside the run that launches too. Gives its id."""
    with steps.gtime.start(steps.command(f"launch=work sync peak {BUSY}")) as process:
        process.read_line()
        yield process.popen.pid


def test_a_healthy_run_has_plausible_values_and_the_card_to_itself(cuda_steps):
    metrics = record(cuda_steps, POLLS)
    assert 100 < metrics["mean_sm_clock_mhz"] <= metrics["max_sm_clock_mhz"] < 5000
    assert 5 < metrics["mean_power_w"] < 2 * metrics["power_limit_w"]
    assert 5 < metrics["peak_temperature_c"] < 110
    total_bytes = cuda_steps.report()["devices"][0]["memory_bytes"]
    assert 100 * MIB < metrics["peak_memory_bytes"] < total_bytes
    assert metrics["energy_j"] > 0
    assert metrics["throttling"]["unusual"] == 0
    assert (metrics["other_processes"] or {"peak_count": 0})["peak_count"] == 0


@simulated
def test_each_value_is_in_its_unit(cuda_steps):
    metrics = record(cuda_steps, POLLS, sm_mhz=1200, power_w=300, temperature_c=71)
    expected = {
        "mean_sm_clock_mhz": 1200,
        "max_sm_clock_mhz": 1980,
        "mean_memory_clock_mhz": 2619,
        "mean_power_w": 300,
        "power_limit_w": 700,
        "default_power_limit_w": 700,
        "peak_temperature_c": 71,
        "peak_memory_bytes": 2048 * MIB,
        "mean_utilization": 0.9,
    }
    assert {key: metrics[key] for key in expected} == expected
    assert metrics["energy_j"] == pytest.approx(300 * metrics["covered_ns"] / 1e9, rel=0.5)
    pattern = r"1,200 of 1,980 MHz, 300 of 700 W, 71 °C, 2\.00 GiB, [\d.]+ k?J"
    assert re.fullmatch(pattern, card_text(cuda_steps.gtime))


@simulated
@pytest.mark.parametrize(
    ("controls", "shares", "words"),
    [
        ({"throttle": 0x4}, {"power_cap"}, None),
        ({"power_limit_w": 500}, set(), None),
        ({"throttle": 0x21}, set(), None),
        (
            {"throttle": 0x4, "power_limit_w": 500},
            {"power_cap", "unusual"},
            "a lowered power limit",
        ),
        ({"throttle": 0x48}, {"thermal", "hardware_slowdown", "unusual"}, "heat"),
        ({"throttle": 0x80}, {"power_brake", "unusual"}, "the power brake"),
        (
            {"throttle": 0x20, "unsupported": "nvmlDeviceGetCurrentClocksEventReasons"},
            {"thermal", "unusual"},
            "heat",
        ),
    ],
    ids=["default cap", "limit not met", "idle", "lowered cap", "heat", "brake", "older driver"],
)
def test_usual_throttling_is_told_from_unusual(cuda_steps, controls, shares, words):
    throttling = record(cuda_steps, **controls)["throttling"]
    assert {key: share for key, share in throttling.items() if share} == dict.fromkeys(shares, 1)
    assert (card_text(cuda_steps.gtime).partition("throttled by ")[2] or None) == words


@simulated
def test_what_the_card_does_not_give_is_null(cuda_steps):
    calls = ["PowerUsage", "TotalEnergyConsumption", "ComputeRunningProcesses_v3"]
    metrics = record(cuda_steps, unsupported=",".join(f"nvmlDeviceGet{call}" for call in calls))
    unknown = {key for key, value in metrics.items() if value is None}
    assert unknown == {"mean_power_w", "energy_j", "other_processes"}
    assert card_text(cuda_steps.gtime) == "1,755 of 1,980 MHz, 60 °C, 2.00 GiB"


@simulated
def test_a_mig_instance_has_its_own_memory_and_the_clocks_of_its_card(cuda_steps):
    metrics = record(cuda_steps, mig=1)
    assert (metrics["peak_memory_bytes"], metrics["mean_sm_clock_mhz"]) == (1024 * MIB, 1755)
    assert metrics["mean_utilization"] is None


@simulated
@pytest.mark.parametrize("trouble", ["hang", "crash", "unsupported"])
def test_trouble_in_nvml_costs_only_its_data(cuda_steps, trouble):
    gtime, log = cuda_steps.gtime, cuda_steps.gtime.folder / "calls"
    env = with_nvml(gtime, calls=log, **{trouble: "nvmlInit_v2"})
    with cuda_steps.start("launch=work wait", env=env) as process:
        ((poller, _),) = await_value(lambda: calls_in(log))
        result = process.finish()
    assert result.status == 0 and "Card" not in result.stderr and "gtime-run:" not in result.stderr
    assert (gtime.report().launches(), metrics_of(gtime.report())) == ({"work": BATCH}, None)
    await_value(lambda: not is_running(poller))


def is_running(pid):
    with contextlib.suppress(OSError), open(f"/proc/{pid}/cmdline", "rb") as command:
        return bool(command.read())
    return False


@simulated
def test_a_stuck_poller_ends_when_gtime_run_is_killed(cuda_steps):
    gtime, log = cuda_steps.gtime, cuda_steps.gtime.folder / "calls"
    with cuda_steps.start(BUSY, env=with_nvml(gtime, calls=log, hang="nvmlInit_v2")) as process:
        ((poller, _),) = await_value(lambda: calls_in(log))
        assert is_running(poller)
        os.kill(process.popen.pid, signal.SIGKILL)
        await_value(lambda: not is_running(poller))


@simulated
def test_nvml_is_not_called_until_a_launch_on_an_nvidia_gpu(cuda_steps):
    gtime, log = cuda_steps.gtime, cuda_steps.gtime.folder / "calls"
    env = with_nvml(gtime, calls=log)
    cuda_steps.run("sleep=500", env=env)
    env["LD_LIBRARY_PATH"] = f"{gtime.build}/sim/hip7:{gtime.build}/sim/nvml"
    Steps(gtime, "hip").run("launch=work sleep=800", env=env)
    assert (calls_in(log), gtime.files("*.gtime-metrics")) == ([], [])


@simulated
def test_one_rank_polls_and_another_takes_over_when_it_ends(cuda_steps):
    gtime, log = cuda_steps.gtime, cuda_steps.gtime.folder / "calls"
    env = with_nvml(gtime, calls=log)
    with started(cuda_steps, [BUSY] * 3, "-o", gtime.RUN, env=env) as ranks:
        gtime.await_report(lambda report: ranks_of(report) == [0, 1, 2])
        await_polls(gtime, POLLS)
        (poller,) = {pid for pid, _ in calls_in(log)}
        with open(f"/proc/{poller}/comm") as name:
            runner = int(name.read().removeprefix("nvml-"))
        next(rank for rank in ranks if rank.popen.pid == runner).finish()
        metrics = await_polls(gtime, metrics_of(gtime.report())["polls"] + POLLS)
        assert len({pid for pid, _ in calls_in(log)}) == 2
    assert len(gtime.files("*.gtime-metrics")) == 1
    assert metrics["other_processes"]["peak_count"] == 0


def test_a_process_outside_the_run_is_seen(cuda_steps):
    with stranger(cuda_steps):
        others = record(cuda_steps, POLLS)["other_processes"]
    assert others["peak_count"] == 1 and others["share"] > 0
    assert card_text(cuda_steps.gtime).endswith(", 1 other process")


@simulated
@pytest.mark.parametrize(
    ("pids", "is_idle", "memory", "utilization"),
    [
        ("", False, 512 * MIB, 0.45),
        ("", True, 512 * MIB, 0),
        ("host", False, 512 * MIB, 0.45),
        ("host", True, 512 * MIB, None),
        ("1", False, None, None),
    ],
)
def test_its_use_is_given_as_far_as_the_ids_tell(cuda_steps, pids, is_idle, memory, utilization):
    with stranger(cuda_steps) as pid:
        others = record(cuda_steps, pids=pids, idle=pid if is_idle else "")["other_processes"]
    assert (others["peak_count"], others["peak_memory_bytes"]) == (1, memory)
    assert others["mean_utilization"] == utilization
    assert others["lower_bound"] or not pids


@simulated
def test_its_use_is_read_at_every_poll(cuda_steps):
    log = cuda_steps.gtime.folder / "calls"
    with stranger(cuda_steps):
        record(cuda_steps, POLLS, calls=log)
    calls = [call for _, call in calls_in(log)]
    assert calls.count("nvmlDeviceGetProcessUtilization") >= POLLS - 1


@simulated
def test_more_processes_than_there_is_room_for_at_first(cuda_steps):
    others = record(cuda_steps, extra_processes=300)["other_processes"]
    assert (others["peak_count"], others["peak_memory_bytes"]) == (300, 300 * 256 * MIB)


@pytest.mark.parametrize(
    "controls",
    [
        {},
        *(pytest.param({"pids": pids}, marks=simulated) for pids in ("host", "0", "1")),
        pytest.param({"mps": 1}, marks=simulated),
    ],
    ids=str,
)
def test_the_runs_processes_that_launch_nothing_are_no_strangers(cuda_steps, controls):
    """One has lost the run's id, and the other its parent."""
    idle = shlex.join(map(str, cuda_steps.command("sync wait")))
    busy = shlex.join(map(str, cuda_steps.command(BUSY)))
    script = f"exec 3<&0; env -u GTIME_RUN_ID {idle} <&3 & ({idle} <&3 &); exec {busy}"
    others = record(cuda_steps, POLLS, ["sh", "-c", script], **controls)["other_processes"]
    assert (others or cuda_steps.gtime.on_gpu) and not (others and others["peak_count"])


@simulated
def test_a_rank_that_has_lost_the_runs_id_is_no_stranger(cuda_steps):
    gtime = cuda_steps.gtime
    env = with_nvml(gtime)
    with started(cuda_steps, [BUSY], "-o", gtime.RUN, size=2, env=env):
        await_polls(gtime, 1)
        flags = ["-o", gtime.RUN, "env", "-u", "GTIME_RUN_ID"]
        with started(cuda_steps, [None, "peak wait"], *flags, env=env) as (rank,):
            rank.read_line()
            polls = metrics_of(gtime.report())["polls"]
            assert await_polls(gtime, polls + POLLS)["other_processes"]["peak_count"] == 0


@simulated
def test_in_a_container_the_hosts_processes_are_counted(cuda_steps, container):
    gtime = cuda_steps.gtime
    command = [*container, *gtime.under_gtime(cuda_steps.command(BUSY))]
    with gtime.start(command, with_nvml(gtime, pids="host", extra_processes=2)):
        others = await_polls(gtime, 2)["other_processes"]
    assert (others["peak_count"], others["lower_bound"]) == (2, True)


@simulated
def test_a_run_in_several_containers_claims_no_other_process(cuda_steps, container):
    gtime = cuda_steps.gtime
    runner = [gtime.runner, "-o", gtime.RUN, "--run-id", "job"]
    command = [*container, *runner, *cuda_steps.command(BUSY)]
    env = with_nvml(gtime, pids="host", extra_processes=1)
    with gtime.start(command, env), gtime.start(command, env):
        gtime.await_report(lambda report: len(report["processes"]) == 2)
        await_value(lambda: len(gtime.files("*.gtime-metrics")) == 2)
        metrics = await_polls(gtime, POLLS)
    assert (metrics["other_processes"], metrics["mean_power_w"]) == (None, 400)


@simulated
def test_a_damaged_file_or_another_runs_is_no_data_and_overwrite_removes_it(cuda_steps):
    gtime = cuda_steps.gtime
    record(cuda_steps)
    (file,) = gtime.files("*.gtime-metrics")
    kept = shutil.copy(file, gtime.folder)
    file.write_bytes(file.read_bytes().replace(b"GPU-", b"gpu-"))
    report = gtime.report()
    assert (metrics_of(report), report["complete"]) == (None, True)
    assert report["warnings"] == report.loss_warnings()
    cuda_steps.run("launch=work")
    assert gtime.files("*.gtime-metrics") == []
    shutil.copy(kept, file)
    assert metrics_of(gtime.report()) is None

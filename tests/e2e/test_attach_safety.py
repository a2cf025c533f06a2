"""That loading the shim into a running process never harms it, and when it is refused."""

import contextlib
import os
import random
import resource
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from harness import await_value
from running import attach_command, attached, driven, refusal, started, steps_of

# A sanitizer's runtime cannot be loaded late.
pytestmark = pytest.mark.unsanitized

WAITS = ["poll", "nanosleep", "pselect", "epoll_wait", "sigtimedwait", "recv", "sem_timedwait"]
NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]


@contextlib.contextmanager
def ready(gtime, *scenario):
    with started(gtime, *scenario) as job:
        assert job.read_line() == "ready"
        yield job.popen.pid


def has_shim(pid):
    return "libgtime" in Path(f"/proc/{pid}/maps").read_text()


def attach_until_a_launch(gtime, pid):
    with attached(gtime, pid):
        gtime.await_report(lambda report: report["launches"])


@pytest.mark.simulator_only
@pytest.mark.parametrize("call", WAITS)
def test_the_only_threads_system_call_neither_fails_nor_ends_early(gtime, call):
    with ready(gtime, "waits_in", call) as pid:
        attach_until_a_launch(gtime, pid)


@pytest.mark.simulator_only
@pytest.mark.parametrize("work", [[], ["with malloc"]])
def test_a_thread_that_never_waits_keeps_its_registers_and_its_heap(gtime, work):
    for _ in range(5):
        with ready(gtime, "computes", *work) as pid:
            attach_until_a_launch(gtime, pid)


@pytest.mark.simulator_only
def test_a_process_under_thread_sanitizer_is_refused(gtime):
    runtime = subprocess.check_output(["c++", "-print-file-name=libtsan.so"], text=True).strip()
    with driven(gtime, before=["setarch", "-R", "env", f"LD_PRELOAD={runtime}"]) as job:
        assert "built with -fsanitize=thread" in refusal(gtime, job.pid)
        job.do("step")


@pytest.mark.simulator_only
def test_without_a_safe_point_the_program_goes_on_as_it_was(gtime):
    with ready(gtime, "waits_in_a_signal_handler") as pid:
        assert "no thread at a point where a library can safely be loaded" in refusal(gtime, pid)
        assert not has_shim(pid)


@pytest.mark.simulator_only
@pytest.mark.parametrize("moment", ["SigBlk:\tf", "(tracing stop)"])
def test_a_signal_that_comes_meanwhile_still_interrupts_the_call(gtime, moment):
    for _ in range(4):
        with started(gtime, "waits_for_a_signal") as job:
            assert job.read_line() == "ready"
            with started(gtime, "signals_at", job.popen.pid, moment) as sender:
                assert sender.read_line() == "ready"
                with gtime.start(
                    attach_command(gtime, job.popen.pid, "--record-for", "1ms")
                ) as tool:
                    tool.finish()
            job.wait()
            assert job.finish().status == 0


@pytest.mark.simulator_only
def test_a_process_whose_main_thread_has_ended_is_attached_to(gtime):
    with ready(gtime, "outlives_main") as pid:
        await_value(lambda: ") Z " in Path(f"/proc/{pid}/stat").read_text())
        attach_until_a_launch(gtime, pid)


@pytest.mark.parametrize("shares_filter", [False, True])
@pytest.mark.parametrize("action", ["refuse", "kill"])
def test_only_a_seccomp_filter_that_would_kill_the_program_stands_in_the_way(
    gtime, action, shares_filter
):
    if not shares_filter and (
        os.geteuid() != 0 or "Seccomp:\t0" not in Path("/proc/self/status").read_text()
    ):
        pytest.skip("only root without a filter can read one")
    filtered = [gtime.program("running_jobs"), "filtered", action]
    before = filtered if shares_filter else []
    with driven(gtime, before=filtered) as job:
        if action == "kill":
            assert "seccomp filter" in refusal(gtime, job.pid, before=before)
            assert not has_shim(job.pid)
        else:
            with attached(gtime, job.pid, before=before):
                job.do("step 3")
            assert gtime.report().launches() == steps_of(3)
        job.do("step")


@pytest.mark.simulator_only
@pytest.mark.parametrize("spare_mib", [22, 30])
def test_a_passing_shortage_of_memory_does_not_spoil_later_attaches(gtime, spare_mib):
    with driven(gtime) as job:
        used = int(Path(f"/proc/{job.pid}/statm").read_text().split()[0]) * resource.getpagesize()
        usual = resource.prlimit(job.pid, resource.RLIMIT_AS)
        resource.prlimit(job.pid, resource.RLIMIT_AS, (used + (spare_mib << 20), usual[1]))
        # It may be refused, or wait for an answer that cannot come.
        with gtime.start(attach_command(gtime, job.pid, "--record-for", "1ms")):
            time.sleep(1.5)
        resource.prlimit(job.pid, resource.RLIMIT_AS, usual)
        with attached(gtime, job.pid, run="later.gtime"):
            job.do("step 3")
    assert gtime.report(run="later.gtime").launches() == steps_of(3)


def test_many_attaches_change_nothing_in_a_busy_program(gtime, request):
    with ready(gtime, "busy") as pid:

        def resources():
            return [len(os.listdir(f"/proc/{pid}/{name}")) for name in ("fd", "task")]

        descriptors, _ = resources()
        attach_until_a_launch(gtime, pid)
        threads = resources()[1]
        for turn in range(request.config.getoption("--attaches")):
            flags = [[], ["--stacks"], ["--max-overhead", "1%"], ["--exclude", "work"]][turn % 4]
            gtime.execute(attach_command(gtime, pid, "--record-for", "20ms", "--quiet", *flags))
            assert gtime.report()["complete"]
        assert resources() == [descriptors, threads]


@pytest.mark.parametrize("scenario", [["busy"], ["computes"], ["waits_in", "nanosleep"]])
def test_the_program_survives_the_death_of_the_command_at_any_moment(gtime, scenario, request):
    chance = random.Random(1)
    for _ in range(request.config.getoption("--kills")):
        with ready(gtime, *scenario) as pid:
            with gtime.start(attach_command(gtime, pid)) as command:
                children = Path(f"/proc/{command.popen.pid}/task/{command.popen.pid}/children")
                deadline = time.monotonic() + 2
                while not (loaders := children.read_text().split()) and time.monotonic() < deadline:
                    pass
                time.sleep(chance.uniform(0, 0.01))
                for loader in loaders:
                    with contextlib.suppress(ProcessLookupError):
                        os.kill(int(loader), signal.SIGKILL)
            if chance.random() < 0.3:
                attach_until_a_launch(gtime, pid)


def test_it_still_works_once_the_programs_libraries_are_deleted(gtime):
    libraries = gtime.folder / "libraries"
    libraries.mkdir()
    for line in Path("/proc/self/maps").read_text().splitlines():
        if line.endswith("/libc.so.6"):
            shutil.copy(line.split()[-1], libraries)
    path = os.environ.get("LD_LIBRARY_PATH", "") if gtime.on_gpu else gtime.build / "sim"
    with driven(gtime, env={"LD_LIBRARY_PATH": f"{libraries}:{path}"}) as job:
        shutil.rmtree(libraries)
        with attached(gtime, job.pid):
            job.do("step 3")
    assert gtime.report().launches() == steps_of(3)


@pytest.fixture
def as_nobody(gtime, installed):
    """A copy of the build that another user can reach, and what runs a command as that user."""
    if os.geteuid() != 0:
        pytest.skip("only root can be another user")
    installed("setpriv")
    with tempfile.TemporaryDirectory() as folder:
        prefix = Path(folder)
        for part in ("bin/gtime", "lib/libgtime.so", "sim/libcuda.so.1", "tests/running_jobs"):
            (prefix / part).parent.mkdir()
            shutil.copy(gtime.build / part, prefix / part)
        prefix.chmod(0o777)
        yield type(gtime)(prefix, prefix, gtime.on_gpu)


@pytest.mark.simulator_only
def test_the_processs_own_user_needs_no_more_rights(as_nobody):
    with driven(as_nobody, before=NOBODY) as job, attached(as_nobody, job.pid, before=NOBODY):
        job.do("step 3")
    assert as_nobody.report().launches() == steps_of(3)


@pytest.mark.simulator_only
def test_root_records_another_users_process_that_can_reach_none_of_its_files(gtime, as_nobody):
    as_nobody.shim.parent.chmod(0o700)
    run = gtime.folder / gtime.RUN
    with driven(as_nobody, before=NOBODY) as job, attached(as_nobody, job.pid, run=run):
        job.do("step 3")
    assert gtime.report().launches() == steps_of(3)


@pytest.mark.simulator_only
def test_another_users_process_is_refused_with_what_would_help(as_nobody):
    with driven(as_nobody) as job:
        assert "it is another user's, so use sudo" in refusal(as_nobody, job.pid, before=NOBODY)


def test_a_process_without_a_gpu_is_refused(gtime):
    with gtime.start(["cat"]) as process:
        assert "uses no GPU" in refusal(gtime, process.popen.pid)
        assert not has_shim(process.popen.pid)


@pytest.mark.simulator_only
@pytest.mark.parametrize(
    ("compiler", "flags", "cause"),
    [
        ("cc", ["-static"], "is statically linked"),
        ("musl-gcc", [], "is linked with musl"),
        ("cc", ["-m32", "-nostdlib", "-static", "-DBARE"], "is of another architecture"),
    ],
)
def test_a_process_of_another_kind_is_refused(gtime, installed, compiler, flags, cause):
    source = '#ifdef BARE\nvoid _start() { for (;;) __asm__("int $0x80" : : "a"(29)); }\n'
    (gtime.folder / "a.c").write_text(
        source + "#else\nint pause();\nint main() { pause(); }\n#endif\n"
    )
    subprocess.run([installed(compiler), *flags, "a.c"], cwd=gtime.folder, check=True)
    try:
        process = gtime.start(["./a.out"])
    except OSError:
        pytest.skip("this kernel runs no 32-bit program")
    with process:
        await_value(lambda: "(a.out) S" in Path(f"/proc/{process.popen.pid}/stat").read_text())
        assert cause in refusal(gtime, process.popen.pid)


def test_a_process_under_a_debugger_is_refused(gtime):
    with driven(gtime) as job:
        with gtime.start([gtime.program("running_jobs"), "traces", job.pid]) as debugger:
            assert debugger.read_line() == "ready"
            assert f"debugger, running_jobs (process {debugger.popen.pid})" in refusal(
                gtime, job.pid
            )
        job.do("step")


@pytest.mark.parametrize("has_gtime", [False, True])
def test_a_stopped_process_is_refused_and_stays_stopped(gtime, has_gtime):
    with driven(gtime) as job:
        if has_gtime:
            gtime.execute(attach_command(gtime, job.pid, "--record-for", "1ms", run="first"))

        def is_stopped():
            return ") T " in Path(f"/proc/{job.pid}/stat").read_text()

        os.kill(job.pid, signal.SIGSTOP)
        await_value(is_stopped)
        assert "kill -CONT" in refusal(gtime, job.pid)
        assert is_stopped()
        os.kill(job.pid, signal.SIGCONT)


def test_a_second_attach_is_refused_and_leaves_the_first_alone(gtime):
    with driven(gtime) as job, attached(gtime, job.pid, run="first.gtime"):
        assert "already being recorded" in refusal(gtime, job.pid)
        job.do("step 3")
    assert gtime.report(run="first.gtime").launches() == steps_of(3)


@pytest.mark.parametrize(
    ("operand", "cause"),
    [
        ("python", "not a process id"),
        ("999999999", "there is no process"),
        ("1.5", "not a process"),
    ],
)
def test_what_is_no_process_is_refused(gtime, operand, cause):
    assert cause in refusal(gtime, operand)

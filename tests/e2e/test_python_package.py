"""import gtime: blocks that are recorded, and runs that are loaded."""

import json
import sys
import textwrap
from pathlib import Path

import pytest
from harness import POLLED, Report, assert_timed

# Python has no sanitizer's runtime.
pytestmark = pytest.mark.unsanitized

PRELUDE = """
import contextlib, json, os, sys, threading
import gtime
def launches(run, **options):
    return {row["name"]: row["launches"] for row in run.report(**options)["kernels"]}
def recorder():
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError), open(f"/proc/{pid}/cmdline") as words:
            is_leader = os.getpgid(int(pid)) == int(pid)
            if f"record-block\\0{os.getpid()}\\0" in words.read() and not is_leader:
                return int(pid)
def answer(value):
    print(json.dumps(value))
"""
IMPORT = "import block_framework as gpu"
WAYS = ["before the framework", "after the framework", "under gtime-run"]


def python(gtime, code, way=WAYS[0], before=()):
    """Runs it, and gives its answer. It must print nothing on stderr."""
    warm = f"{IMPORT}\ngpu.launch('earlier', 5)\n" if way != WAYS[0] else ""
    (gtime.folder / "script.py").write_text(PRELUDE + warm + textwrap.dedent(code))
    (gtime.folder / "tmp").mkdir(exist_ok=True)
    env = {
        "PYTHONPATH": f"{gtime.build / 'lib/python'}:{Path(__file__).parent}",
        "PYTHONDONTWRITEBYTECODE": 1,
        "TMPDIR": gtime.folder / "tmp",
    }
    command = [*before, sys.executable, "script.py"]
    result = gtime.execute(
        gtime.under_gtime(command, "--quiet") if way == WAYS[2] else command, env
    )
    assert all(line.startswith("gtime-run: ") for line in result.stderr.splitlines())
    assert list((gtime.folder / "tmp").iterdir()) == []
    return json.loads(result.stdout)


@pytest.mark.parametrize("way", WAYS)
def test_a_block_has_all_its_launches_and_no_others(gtime, way):
    code = f"""
        with gtime.record() as first:
            {IMPORT}
            gpu.launch("work", 9, 5_000_000)
            aside = threading.Thread(target=gpu.launch, args=("on_thread", 3))
            aside.start()
            aside.join()
        gpu.launch("work", 4, 20_000_000)
        with gtime.record() as second:
            # Longer than the sleep between polls behind those, which would miss short ones' ends.
            gpu.launch("work", 9, 3_000_000)
        gpu.launch("later", 2)
        answer([first.report(), second.report()])
        """
    first, second = map(Report, python(gtime, code, way))
    assert (first.launches(), second.launches()) == ({"work": 9, "on_thread": 3}, {"work": 9})
    assert_timed(first.row("work"), ns=5_000_000, chance=POLLED)
    assert_timed(second.row("work"), ns=3_000_000, chance=POLLED)
    for report in first, second:
        assert (report["state"], report["complete"]) == ("finished", True)
        assert report["run"]["began_late"] == (way == WAYS[1])
    if way == WAYS[2]:
        assert gtime.report().launches() == {"earlier": 5, "work": 22, "on_thread": 3, "later": 2}


def test_before_the_framework_nothing_is_lost(gtime):
    code = f"""
        with gtime.record():
            {IMPORT}
        replay = gpu.capture("in_graph")
        reports = []
        for _ in range(2):
            with gtime.record() as run:
                for _ in range(400):
                    replay()
                    gpu.synchronize()
            reports.append(run.report())
        answer(reports)
        """
    for report in map(Report, python(gtime, code)):
        assert report.row("in_graph")["launches"] == 400
        assert report.row("in_graph")["timed"] > 0


@pytest.mark.parametrize("way", WAYS)
def test_ranges_label_launches_and_sites_are_the_users_lines(gtime, way):
    code = f"""
        with gtime.range("without a recording"):
            pass
        @gtime.range("décor")
        def decorated():
            gpu.launch("work", 2)
        with gtime.record(stacks=True, by="range") as run:
            {IMPORT}
            with gtime.range("outer"):
                gpu.launch("work", 3)
                decorated()
                decorated()
        answer([run.report(), run.report(by=["site"]), str(run)])
        """
    by_range, by_site, summary = python(gtime, code, way)
    assert Report(by_range).launches_by_range() == {"outer/work": 3, "outer/décor/work": 4}
    assert {row["site"]["function"] for row in by_site["kernels"]} == {"call"}
    assert "décor" in summary


def test_keywords_are_the_options_of_gtime_run(gtime):
    code = f"""
        {IMPORT}
        with gtime.record(exclude=["-x|^b$", "c"], max_timed=2, stacks=False, output="kept") as run:
            for name in "abc":
                gpu.launch(name, 5)
        errors = []
        for options in ({{"max_overhed": "1%"}}, {{"delay": 3}}, {{"output": "kept"}}):
            try:
                with gtime.record(**options):
                    errors.append("it ran")
            except gtime.Error as error:
                errors.append(str(error))
        answer([gtime.load("kept").report(), errors])
        """
    report, errors = python(gtime, code)
    assert Report(report).launches() == {"a": 5}
    assert Report(report).row("a")["untimed"]["max_timed"] == 3
    for error, cause in zip(errors, ["--max-overhead", "--delay", "another run"], strict=True):
        assert cause in error


def test_an_exception_passes_and_leaves_the_run(gtime):
    code = f"""
        try:
            with gtime.record() as run:
                {IMPORT}
                gpu.launch("work", 3)
                with gtime.record():
                    pass
        except gtime.Error as error:
            answer([str(error), launches(run)])
        """
    error, launches = python(gtime, code)
    assert "already being recorded" in error
    assert launches == {"work": 3}


def test_a_forked_child_neither_ends_the_block_nor_keeps_it_open(gtime):
    code = f"""
        import warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        hold, release = os.pipe()
        with gtime.record() as run:
            {IMPORT}
            if os.fork() == 0:
                sys.exit()
            os.wait()
            if os.fork() == 0:
                os.close(release)
                os._exit(len(os.read(hold, 1)))
            gpu.launch("work", 3)
        answer(launches(run))
        """
    assert python(gtime, code) == {"work": 3}


WAIT_FOR_ALL = """
        def wait_for_all():
            ended = []
            with contextlib.suppress(ChildProcessError):
                while True:
                    ended.append(os.wait()[0])
            return ended
"""


@pytest.mark.parametrize("way", WAYS)
def test_a_block_can_wait_for_all_its_children(gtime, way):
    code = f"""{WAIT_FOR_ALL}
        with gtime.record() as run:
            {IMPORT}
            child = os.posix_spawnp("true", ["true"], os.environ)
            ended = wait_for_all()
            gpu.launch("work", 3)
        answer([ended == [child], launches(run)])
        """
    assert python(gtime, code, way) == [True, {"work": 3}]


def test_a_subreaper_is_left_with_no_child(gtime):
    code = f"""{WAIT_FOR_ALL}
        import ctypes
        ctypes.CDLL(None).prctl(36, 1, 0, 0, 0)
        with gtime.record() as run:
            gpu.launch("work", 3)
        answer([wait_for_all(), launches(run)])
        """
    assert python(gtime, code, WAYS[1]) == [[], {"work": 3}]


def test_a_recorder_that_is_killed_is_a_warning(gtime):
    code = """
        import signal, warnings
        with warnings.catch_warnings(record=True) as caught, gtime.record():
            os.kill(recorder(), signal.SIGKILL)
        answer([str(each.message) for each in caught])
        """
    assert python(gtime, code, WAYS[1]) == ["gtime ended without a message"]


def test_a_recording_that_ends_before_its_block_does_no_harm(gtime):
    code = f"""
        import signal, time
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        {IMPORT}
        gpu.kernel("work")
        with gtime.record(record_for="300ms") as run:
            gpu.launch("work", 3)
            time.sleep(0.6)
            gpu.launch("work", 3)
        answer(launches(run))
        """
    assert python(gtime, code) == {"work": 3}


def test_ctrl_c_ends_the_wait_for_a_long_kernel_and_the_next_block_works(gtime):
    code = f"""
        import signal
        {IMPORT}
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        try:
            with gtime.record():
                gpu.launch("long", 1, 1_500_000_000)
                signal.setitimer(signal.ITIMER_REAL, 0.1)
        except KeyboardInterrupt:
            with gtime.record() as run:
                gpu.launch("work", 3)
            answer(launches(run))
        """
    assert python(gtime, code) == {"work": 3}


def test_a_run_is_saved_loaded_and_shown_as_a_page(gtime):
    code = f"""
        with gtime.record(by="shape", top=1) as run:
            {IMPORT}
            gpu.launch("work", 3)
        run.html()
        run.save("saved")
        del run
        run = gtime.load("saved")
        try:
            gtime.load("tmp")
        except gtime.Error as error:
            answer([launches(run), run._repr_html_(), str(error)])
        """
    launches, frame, error = python(gtime, code)
    assert launches == {"work": 3}
    assert frame.startswith("<iframe") and "&lt;!doctype html" in frame.lower()
    assert error.endswith("holds no run")


def test_a_pickled_run_outlives_its_temporary_folder(gtime):
    code = f"""
        import pickle
        with gtime.record() as run:
            {IMPORT}
            gpu.launch("work", 3)
        folder, pickled = run.path, pickle.dumps(run)
        del run
        answer([folder.exists(), launches(pickle.loads(pickled))])
        """
    assert python(gtime, code) == [False, {"work": 3}]


def test_a_signal_to_the_whole_job_does_not_end_a_block(gtime):
    code = """
        import os, signal, time
        with gtime.record() as run:
            gpu.launch("work", 3)
            for number in signal.SIGTERM, signal.SIGINT, signal.SIGUSR1:
                os.kill(recorder(), number)
            time.sleep(0.3)
            gpu.launch("work", 4)
        answer(launches(run))
        """
    assert python(gtime, code, WAYS[1]) == {"work": 7}


def test_a_ctypes_function_whose_memory_is_gone_does_no_harm(gtime):
    code = """
        import ctypes
        stale = ctypes.CFUNCTYPE(None).from_address(4096)
        with gtime.record() as run:
            gpu.launch("work", 3)
        answer(launches(run))
        """
    assert python(gtime, code, WAYS[1]) == {"work": 3}


@pytest.mark.simulator_only
def test_a_block_is_refused_under_a_seccomp_filter_that_would_kill_for_it(gtime):
    code = """
        try:
            with gtime.record():
                answer("it began")
        except gtime.Error as error:
            answer(str(error))
        """
    before = [gtime.program("running_jobs"), "filtered", "kill"]
    assert "seccomp filter" in python(gtime, code, WAYS[1], before)


def test_importing_it_loads_nothing_into_the_process(gtime):
    assert not python(gtime, "answer('libgtime' in open('/proc/self/maps').read())")

"""A job that is already running, and gtime attach on it."""

import contextlib
import signal

from harness import final_check

# The launches of one step of tests/programs/running/driven.cpp.
STEP = {"linked": 2, "by_dlsym": 1, "by_resolver": 1}


def steps_of(count):
    return {name: count * launches for name, launches in STEP.items()}


class Job:
    """The scenario `driven`, after a first step."""

    def __init__(self, process):
        self.process = process
        self.pid = process.popen.pid
        self.do("step")

    @final_check
    def do(self, *commands):
        """Returns what the last one printed."""
        for command in commands:
            self.process.popen.stdin.write(command + "\n")
            self.process.popen.stdin.flush()
            answer = self.process.read_line()
            assert answer.endswith("done"), self.process.finish().stderr
        return answer.removesuffix("done").strip()


@contextlib.contextmanager
def started(gtime, *scenario, before=(), env=None):
    """It must end well, and print nothing on stderr."""
    with gtime.start([*before, gtime.program("running_jobs"), *scenario], env) as process:
        yield process
        if process.popen.returncode is None:
            result = process.finish()
            lines = [
                line for line in result.stderr.splitlines() if not line.startswith("gtime-run")
            ]
            assert (result.status, lines) == (0, [])


@contextlib.contextmanager
def driven(gtime, **options):
    with started(gtime, "driven", **options) as process:
        yield Job(process)


def attach_command(gtime, pid, *flags, run=None):
    return [gtime.tool, "attach", pid, "-o", run or gtime.RUN, "--overwrite", *flags]


@contextlib.contextmanager
def attached(gtime, pid, *flags, run=None, before=()):
    """Records the block, and ends with Ctrl-C. What it gives then has the command's `result`."""
    with gtime.start([*before, *attach_command(gtime, pid, *flags, run=run)]) as command:
        command.first_line = command.read_line("stderr")
        assert command.first_line.startswith("gtime attach: timing process"), command.first_line
        yield command
        command.popen.send_signal(signal.SIGINT)
        command.result = command.finish()
        assert command.result.status == 0, command.result.stderr


def refusal(gtime, pid, *flags, before=()):
    """What the command says. It must leave no run."""
    result = gtime.execute([*before, *attach_command(gtime, pid, *flags)], status=2)
    assert not (gtime.folder / gtime.RUN).exists()
    return result.stderr

"""gtime top, as text and in a terminal that tmux provides."""

import contextlib
import os
import re
import shlex
import signal

import pytest
from exports import record_hostile
from harness import HOUR, MS, await_value
from jobs import ranks_of, started
from nvml import await_polls, with_nvml

pytestmark = [pytest.mark.simulator_only, pytest.mark.commands_only]


class Pane:
    def __init__(self, gtime, tmux):
        self.gtime = gtime
        self.tmux = [tmux, "-u", "-f", os.devnull, "-S", gtime.folder / "tmux"]

    def ask(self, *words):
        return self.gtime.execute([*self.tmux, *words]).stdout

    def await_text(self, is_ready):
        return await_value(lambda: self.ask("capture-pane", "-p"), is_ready)

    def press(self, keys, then):
        self.ask("send-keys", *keys.split())
        return self.await_text(then)


@contextlib.contextmanager
def top_in_a_terminal(gtime, tmux):
    pane = Pane(gtime, tmux)
    top = shlex.join([str(gtime.tool), "top", "--interval", "100ms"])
    pane.ask(
        "new-session",
        "-d",
        "-x",
        100,
        "-y",
        24,
        f"{top}; echo ended $? $(stty -a | grep -o .icanon); sleep 30",
    )
    try:
        yield pane
    finally:
        pane.ask("kill-server")


def kernels_in(text):
    return re.findall(r"%.* (gemm|relu)$", text, re.MULTILINE)


def states_in(text):
    return {
        int(rank): state for rank, state in re.findall(r"^ +(\d+)  ([a-z]+) ", text, re.MULTILINE)
    }


def once(gtime, *flags):
    return gtime.execute([gtime.tool, "top", *flags]).stdout


def test_sorting_search_and_ranks_in_a_terminal(cuda_steps, installed):
    gtime = cuda_steps.gtime
    words = [f"serve=gemm,1,{5 * MS}", "serve=relu,10,10000"]
    with started(cuda_steps, words, "-o", gtime.RUN) as ranks:
        gtime.await_report(lambda report: ranks_of(report) == [0, 1])
        with top_in_a_terminal(gtime, installed("tmux")) as pane:
            text = pane.await_text(lambda text: kernels_in(text) == ["gemm", "relu"])
            assert states_in(text) == {0: "running", 1: "running"}
            assert "simulated GPU" in text and "µs" in text
            pane.press(
                "s", lambda text: kernels_in(text) == ["relu", "gemm"] and "sort: launches" in text
            )
            pane.press("/ G E x BSpace Enter", lambda text: kernels_in(text) == ["gemm"])
            pane.press("Escape", lambda text: len(kernels_in(text)) == 2)
            pane.press("r", lambda text: re.search(r"Mean +Rank", text))
            pane.press("p", lambda text: not kernels_in(text))
            os.killpg(ranks[1].popen.pid, signal.SIGKILL)
            pane.await_text(lambda text: states_in(text) == {0: "running", 1: "died"})
            pane.ask("resize-window", "-x", 12, "-y", 3)
            pane.ask("resize-window", "-x", 100, "-y", 24)
            text = pane.press("q", lambda text: "icanon" in text)
    assert text.split() == ["ended", "0", "icanon"]


def test_each_state_of_a_process_is_told_from_the_others(cuda_steps):
    gtime = cuda_steps.gtime
    words = [
        "serve=work",
        "launch=work wait",
        f"launch=stuck,1,{HOUR} wait",
        "launch=work",
        "launch=work abort",
    ]
    with started(cuda_steps, words, "-o", gtime.RUN, "--hang-after", "200ms", size=6):
        gtime.await_report(lambda report: ranks_of(report) == [0, 1, 2, 3, 4])
        states = {0: "running", 1: "quiet", 2: "hung", 3: "finished", 4: "died"}
        text = await_value(
            lambda: once(gtime, "--last", "1s"), lambda text: states_in(text) == states
        )
    assert "stuck has not finished" in text and re.search(r"Missing +rank 5", text)


@pytest.mark.unsanitized
def test_rates_and_the_busy_share_are_those_of_the_period(gtime):
    """The made-up ranks launch each kernel 20 times a second, for half of their time in all."""
    gtime.execute([gtime.build / "bench/large_job", gtime.RUN, 3, 4])
    text = once(gtime, "--last", "8s")
    (busy,) = re.findall(r"^ +0  finished +~([\d.]+)% +80\.0 ", text, re.MULTILINE)
    assert float(busy) == pytest.approx(50, abs=2)
    assert len(re.findall(r"% .* 60\.0 .*Functor", text)) == 4


def test_names_cannot_steer_the_terminal(gtime):
    record_hostile(gtime)
    text = once(gtime)
    assert "DROP TABLE" in text and "\x1b" not in text and "\r" not in text


def test_each_gpu_has_a_line_with_its_latest_values(cuda_steps):
    gtime = cuda_steps.gtime
    with cuda_steps.start("serve=work", env=with_nvml(gtime, throttle=0x20, extra_processes=1)):
        await_polls(gtime, 1)
        line = once(gtime).splitlines()[2]
    assert line == (
        "GPU 0: 1,755 of 1,980 MHz, 400 of 700 W, 60 °C, 2.00 GiB, throttled by heat, "
        "1 other process"
    )

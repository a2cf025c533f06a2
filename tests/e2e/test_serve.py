"""gtime serve, read by Prometheus's own server and promtool."""

import contextlib
import http.client
import json
import re
import socket
import urllib.parse
from pathlib import Path

import pytest
from exports import record_hostile
from harness import BATCH, HOUR, KERNEL_NS, MS, Steps, await_value, near
from jobs import run_job, started, training
from nvml import await_polls, with_nvml

pytestmark = [pytest.mark.simulator_only, pytest.mark.commands_only]

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


def get(address, path, method="GET"):
    with contextlib.closing(http.client.HTTPConnection(address, timeout=10)) as connection:
        connection.request(method, path)
        response = connection.getresponse()
        return response.status, response.read().decode()


@contextlib.contextmanager
def serving(gtime, *flags):
    with gtime.start([gtime.tool, "serve", "--listen", 0, *flags]) as server:
        yield re.search(r"http://(127\.0\.0\.1:\d+)/metrics", server.read_line("stderr"))[1]
        server.popen.terminate()
        assert server.finish().status == 0


class Metrics:
    def __init__(self, text):
        lines = re.findall(r"^(\w+)(?:\{(.*)\})? (\S+)$", text, re.MULTILINE)
        self.samples = [
            (name, dict(re.findall(r'(\w+)="((?:[^"\\]|\\.)*)"', labels)), float(value))
            for name, labels, value in lines
        ]

    def by(self, label, metric, **wanted):
        sums = {}
        for name, labels, value in self.samples:
            if name == f"gtime_{metric}" and wanted.items() <= labels.items():
                sums[labels.get(label)] = sums.get(labels.get(label), 0) + value
        return sums

    def sum(self, metric, **wanted):
        return sum(self.by(None, metric, **wanted).values())


def scrape(address):
    return Metrics(get(address, "/metrics")[1])


def once(gtime, *flags):
    return gtime.execute([gtime.tool, "serve", "--once", *flags]).stdout


def served_with_nvml(steps):
    """During a run on a hot card that others use too, and after it."""
    gtime = steps.gtime
    with (
        gtime.start(steps.command("peak serve=work")) as stranger,
        steps.start("serve=work", env=with_nvml(gtime, throttle=0x20)) as process,
    ):
        stranger.read_line()
        await_polls(gtime, 3)
        during = await_value(lambda: once(gtime), lambda text: "other_utilization" in text)
        process.finish()
    return during, once(gtime)


def test_a_gpu_has_gauges_while_the_run_goes_on_and_its_energy_stays(cuda_steps):
    during, after = map(Metrics, served_with_nvml(cuda_steps))
    expected = {
        "sm_clock_hertz": 1755e6,
        "power_watts": 400,
        "temperature_celsius": 60,
        "memory_used_bytes": 2 << 30,
        "utilization_ratio": 0.9,
        "throttled_unusually": 1,
        "other_processes": 1,
    }
    assert {name: during.sum(f"gpu_{name}") for name in expected} == expected
    assert during.sum("gpu_throttled") == during.sum("gpu_throttled", cause="thermal") == 1
    assert 0 < during.sum("gpu_energy_joules_total") <= after.sum("gpu_energy_joules_total")
    remaining = [name for name, _, _ in after.samples if name.startswith("gtime_gpu_")]
    assert remaining == ["gtime_gpu_energy_joules_total"]


@pytest.mark.unsanitized
def test_prometheus_scrapes_a_running_job_and_answers_with_its_count(cuda_steps, installed):
    gtime = cuda_steps.gtime
    with socket.create_server(("127.0.0.1", 0)) as probe:
        prometheus = f"127.0.0.1:{probe.getsockname()[1]}"

    def query(expression):
        with contextlib.suppress(ConnectionError, json.JSONDecodeError):
            answer = get(prometheus, "/api/v1/query?query=" + urllib.parse.quote(expression))[1]
            return [float(each["value"][1]) for each in json.loads(answer)["data"]["result"]]

    words = [training() + "wait", training(gemms=25) + f"launch=stuck,1,{HOUR} wait"]
    with (
        started(cuda_steps, words, "--hang-after", "500ms", "--sample", 3),
        serving(gtime) as address,
    ):
        config = {
            "global": {"scrape_interval": "200ms", "evaluation_interval": "200ms"},
            "rule_files": [str(EXAMPLES / "alerts.yml")],
            "scrape_configs": [{"job_name": "gtime", "static_configs": [{"targets": [address]}]}],
        }
        (gtime.folder / "prometheus.yml").write_text(json.dumps(config))
        flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=data", "--log.level=error"]
        with gtime.start([installed("prometheus"), *flags, f"--web.listen-address={prometheus}"]):
            gemms = 'sum(gtime_kernel_launches_total{kernel="gemm"})'
            await_value(lambda: query(gemms), lambda counts: counts == [45])
            await_value(lambda: query('ALERTS{alertname="GpuStreamHung",rank="1"}'))


def test_names_that_are_no_utf8_repeat_no_series(gtime):
    names = ["k\udcff", "k\udcfe", "k\\xfe"]
    Steps(gtime, "hip").run([f"launch={name},3" for name in names])
    lines = once(gtime).splitlines()
    series = [line.rsplit(" ", 1)[0] for line in lines if not line.startswith("#")]
    assert len(series) == len(set(series))
    assert sum(each.startswith("gtime_kernel_launches_total") for each in series) == 2


@pytest.mark.unsanitized
def test_promtool_accepts_the_metrics_and_the_rules(cuda_steps, installed):
    gtime = cuda_steps.gtime
    with_card, _ = served_with_nvml(cuda_steps)
    record_hostile(gtime)
    promtool = installed("promtool")
    for text in (once(gtime), with_card):
        result = gtime.execute([promtool, "check", "metrics"], stdin=text)
        assert result.stdout + result.stderr == ""
    gtime.execute([promtool, "check", "rules", EXAMPLES / "alerts.yml"])
    gtime.execute([promtool, "test", "rules", Path(__file__).with_name("alerts_test.yml")])
    served = {name for name, _, _ in Metrics(once(gtime) + with_card).samples}
    for file in (EXAMPLES / "alerts.yml", EXAMPLES.parent / "docs/reference/prometheus.md"):
        assert (
            set(re.findall(r"\bgtime_\w+", file.read_text())) - {"gtime_kernel_duration_seconds"}
            <= served
        )


def test_the_figures_are_the_reports(cuda_steps):
    gtime = cuda_steps.gtime
    words = training() + "copy=pinned,device,1000,2 capture launch=inner,2 captured replay=5"
    run_job(cuda_steps, [words] * 2, "-o", gtime.RUN, "--exclude", "relu", size=3)
    report, metrics = gtime.report(), Metrics(once(gtime))
    assert metrics.by("kernel", "kernel_launches_total") == report.all_launches()
    assert metrics.sum("kernel_seconds_total") == pytest.approx(report["total_ns"] / 1e9, rel=1e-3)
    assert metrics.by("rank", "collective_seconds_total") == {"0": near(0.02), "1": near(0.02)}
    assert metrics.sum("untimed_launches_total", reason="name_filter") == 40
    assert metrics.by("method", "timed_launches_total") == {"event_pair": 0} | report["methods"]
    assert (metrics.sum("copy_bytes_total"), metrics.sum("missing_ranks")) == (4000, 1)
    buckets = metrics.by("le", "kernel_duration_seconds_bucket", kernel="gemm")
    assert (buckets["0.001"], buckets["+Inf"]) == (0, report.row("gemm")["timed"])
    slowdowns = metrics.by("rank", "overhead_ratio").values()
    assert report["overhead"]["estimated_slowdown"] in [
        pytest.approx(each, abs=1e-5) for each in slowdowns
    ]
    assert Metrics(once(gtime, "--host", "elsewhere")).sum("runs") == 0
    assert Metrics(once(gtime, "--host", socket.gethostname().upper())).sum("runs") == 1
    assert Metrics(once(gtime, "--max-ranks", 1)).by("rank", "kernel_launches_total").keys() == {
        "0",
        None,
    }


def test_labels_are_capped_and_no_counter_falls_when_a_kernel_takes_a_series(cuda_steps):
    gtime = cuda_steps.gtime
    tuning = " ".join(f"launch=tune{at},{BATCH},{at * KERNEL_NS}" for at in range(1, 5))
    words = f"{tuning} launch=work,1,0 wait launch=work,{BATCH},{20 * MS} wait"
    with cuda_steps.start(words) as process:
        gtime.await_report(
            lambda report: (report["launches"], report["pending"]) == (4 * BATCH + 1, 0)
        )
        with serving(gtime, "--max-kernels", 2) as address:
            before = scrape(address).by("kernel", "kernel_launches_total")
            process.tell()
            gtime.await_report(
                lambda report: (report["launches"], report["pending"]) == (5 * BATCH + 1, 0)
            )
            after = scrape(address).by("kernel", "kernel_launches_total")
    assert before == {"tune4": BATCH, "tune3": BATCH, "[other]": 2 * BATCH + 1}
    assert after == {"tune4": BATCH, "work": BATCH, "[other]": 2 * BATCH + 1}


def test_it_serves_nothing_else_and_follows_runs_as_they_come_and_go(cuda_steps):
    gtime = cuda_steps.gtime
    with serving(gtime) as address:
        assert scrape(address).sum("runs") == 0
        for name in ("first", "second"):
            cuda_steps.run(f"launch={name}")
            assert scrape(address).by("kernel", "kernel_launches_total") == {name: BATCH}
        assert {
            get(address, path)[0] for path in ("/", f"/{gtime.RUN}/gtime.run", "/metrics/..")
        } == {404}
        assert get(address, "/metrics", "POST")[0] >= 400
        assert get(address, "/metrics", "HEAD") == (200, "")
        in_use = gtime.execute([gtime.tool, "serve", "--listen", address], status=2)
        assert in_use.says("already in use")


def test_a_text_file_is_kept_up_to_date(cuda_steps):
    gtime = cuda_steps.gtime
    file = gtime.folder / "gtime.prom"
    with gtime.start([gtime.tool, "serve", "--textfile", file, "--interval", "100ms"]) as server:
        await_value(file.exists)
        cuda_steps.run("launch=work")
        await_value(lambda: Metrics(file.read_text()).sum("launches_total") == BATCH)
        server.popen.terminate()
        assert server.finish().stderr == ""


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--listen", ":9477"], "could mean loopback or every interface"),
        (["--listen", "localhost"], "is not PORT, HOST:PORT"),
        (["--listen", "70000"], "too large"),
        (["--textfile", "notes.txt"], "only files named *.prom"),
        (["--textfile", "absent/gtime.prom"], "cannot write"),
        (["--once", "absent"], "is not a folder"),
    ],
)
def test_bad_options_name_their_cause(gtime, flags, cause):
    assert gtime.execute([gtime.tool, "serve", *flags], status=2).says(cause)

"""Where a run goes, who shares it, and how large it gets."""

import re
import socket

import pytest
from harness import BATCH, kernel
from timeline import read_timeline

pytestmark = pytest.mark.simulator_only


def test_default_names_never_collide_and_the_newest_is_reported(gtime):
    for name in ("oldest", "middle", "newest"):
        gtime.execute([gtime.runner, *gtime.kernels(kernel(name))])
    assert len(gtime.contents()) == 3
    for folder in gtime.contents():
        assert re.fullmatch(r"scenarios-\d{8}-\d{6}(-\w+)?\.gtime", folder)
    assert gtime.report(run=None).names() == ["newest"]


def test_output_patterns(gtime):
    command = [gtime.runner, "-o", "runs/%h/%j-%p-100%%", *gtime.scenario("spawned_child")]
    with gtime.start(command, {"SLURM_JOB_ID": 77, "SLURM_PROCID": 3}) as process:
        assert process.finish().status == 0
    report = gtime.report(run=f"runs/{socket.gethostname()}/77-{process.popen.pid}-100%")
    report.assert_batches(parent=2, child=1)
    assert {(each["job"], each["rank"]) for each in report["processes"]} == {("77", 3)}


def test_a_folder_that_holds_a_run_is_refused(gtime):
    gtime.run(gtime.kernels(kernel("old")))
    result = gtime.execute([gtime.runner, "-o", gtime.RUN, *gtime.kernels()], status=125)
    assert result.says("holds another run; add --overwrite")
    assert result.stdout == ""
    gtime.report().assert_batches(old=1)


def test_overwrite_replaces_the_run_and_keeps_other_files(gtime):
    gtime.run(gtime.kernels(kernel("old")))
    notes = gtime.folder / gtime.RUN / "notes.txt"
    notes.write_text("mine")
    gtime.run(gtime.kernels(kernel("new")))
    gtime.report().assert_batches(new=1)
    assert notes.read_text() == "mine"


def test_commands_with_one_run_id_share_a_run(gtime):
    def command(name):
        return [gtime.runner, "-o", gtime.RUN, "--run-id", "trial", *gtime.kernels(kernel(name))]

    with gtime.start(command("left")) as left, gtime.start(command("right")) as right:
        assert (left.finish().status, right.finish().status) == (0, 0)
    gtime.execute(command("later"))
    report = gtime.report()
    report.assert_batches(left=1, right=1, later=1)
    assert report["run"]["id"] == "trial"


# A sanitizer makes this many launches too slow.
@pytest.mark.unsanitized
def test_max_size_drops_the_oldest_timeline_and_keeps_the_totals(gtime):
    launches = 150_000
    command = gtime.kernels(kernel("first"), kernel("flood", launches, ns=0), kernel("last"))
    gtime.run(command, "--max-size", "1MiB")
    assert sum(file.stat().st_size for file in gtime.files("*")) <= 2**20
    report = gtime.report()
    assert report["complete"]
    assert report.launches() == {"first": BATCH, "flood": launches, "last": BATCH}
    assert {entry.kernel for entry in read_timeline(gtime.folder / gtime.RUN)} == {"flood", "last"}

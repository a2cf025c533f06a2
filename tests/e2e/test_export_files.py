"""Where an export goes, and what is left when it fails."""

import gzip
import json
import os
import pty
import signal
import struct
import subprocess
import time

import pytest
from exports import ERROR_STATUS, export, make_large_run, of_category

pytestmark = [pytest.mark.simulator_only, pytest.mark.commands_only]

FORMATS = [
    "html",
    "perfetto",
    "chrome",
    "sqlite",
    "csv",
    "markdown",
    "nsys-csv",
    "rocprof-csv",
    "folded",
]


def test_files_are_named_after_the_run_and_tables_go_to_stdout(trained):
    printed = [name for name in FORMATS if export(trained, "--format", f" {name.upper()}").stdout]
    assert printed == FORMATS[4:]
    assert trained.contents() == [
        "run.gtime",
        "run.html",
        "run.pftrace",
        "run.sqlite",
        "run.trace.json",
    ]


def test_nothing_is_overwritten_unasked(trained):
    file = trained.folder / "kept.CSV"
    file.write_text("precious")
    assert export(trained, "-o", file, status=ERROR_STATUS).says("add --overwrite")
    assert file.read_text() == "precious"
    export(trained, "-o", file, "--overwrite")
    assert file.read_text().startswith("name,kind,")


@pytest.mark.parametrize("name", ["a.csv", "a.sqlite", "a.json.gz"])
@pytest.mark.parametrize("mode", [0o600, 0o440, 0o666])
def test_a_file_that_is_replaced_keeps_its_mode_and_owner(trained, name, mode):
    (file := trained.folder / name).touch()
    file.chmod(mode)
    if os.getuid() == 0:
        os.chown(file, 12, 34)
    before = file.stat()
    export(trained, "-o", file, "--overwrite")
    after = file.stat()
    assert after.st_size > 0
    assert (after.st_mode, after.st_uid, after.st_gid) == (
        before.st_mode,
        before.st_uid,
        before.st_gid,
    )


def test_a_file_that_is_replaced_keeps_its_access_control_list(trained):
    # The owner, user 12, the group, the mask and the others. Only the first two may read.
    entries = [(1, 6, -1), (2, 4, 12), (4, 0, -1), (16, 4, -1), (32, 0, -1)]
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    (file := trained.folder / "a.csv").touch()
    try:
        os.setxattr(file, "system.posix_acl_access", acl)
    except OSError:
        pytest.skip("this file system has no access control lists")
    export(trained, "-o", file, "--overwrite")
    assert os.getxattr(file, "system.posix_acl_access") == acl


@pytest.mark.parametrize("format_name", ["html", "perfetto", "chrome", "sqlite", "csv"])
def test_a_failed_write_leaves_the_old_file_and_no_other(trained, format_name):
    (trained.folder / "old").write_text("precious")
    command = [trained.tool, "export", "--format", format_name, "-o", "old", "--overwrite"]
    result = trained.execute(["prlimit", "--fsize=200", *command], status=ERROR_STATUS)
    assert result.says("cannot write old")
    assert trained.contents() == ["old", trained.RUN]
    assert (trained.folder / "old").read_text() == "precious"


@pytest.mark.parametrize("format_name", FORMATS)
def test_a_run_with_no_launch_is_exported_with_a_warning(gtime, format_name):
    gtime.run(["true"])
    assert export(gtime, "--format", format_name, "-o", "out").says("no kernel launch")
    assert "out" in gtime.contents()


def test_bad_requests_are_explained(trained):
    for flags, message in [
        ("", "name a format with --format"),
        ("--format yaml", "'yaml' is not one of"),
        ("--format csv --from 1s", "--from is not for csv"),
        ("--format html --from 2s --to 1s", "--to must be later"),
        ("--format html --from 2", "unit"),
        ("--format sqlite -o -", "needs a plain file"),
        ("--format html -o .", "Is a directory"),
        ("--format csv -o %r.csv", "only for perfetto and chrome"),
        ("--format csv -o /dev/full", "No space left"),
    ]:
        assert export(trained, *flags.split(), status=ERROR_STATUS).says(message), flags
    assert trained.contents() == [trained.RUN]


@pytest.mark.unsanitized
def test_gzip_of_many_blocks_is_the_plain_text(gtime):
    make_large_run(gtime, 30_000)
    export(gtime, "-o", "t.json.gz")
    text = gzip.decompress((gtime.folder / "t.json.gz").read_bytes()).decode()
    assert text == export(gtime, "--format", "chrome", "-o", "-").stdout
    assert len(of_category(json.loads(text)["traceEvents"], "kernel")) == 30_000


@pytest.mark.unsanitized
def test_an_interrupted_export_leaves_nothing(gtime):
    make_large_run(gtime, 1_000_000)
    with gtime.start([gtime.tool, "export", "-o", "t.json.gz"]) as process:
        while gtime.contents() == [gtime.RUN] and process.popen.poll() is None:
            time.sleep(0.002)
        process.popen.send_signal(signal.SIGTERM)
        assert process.finish().status == -signal.SIGTERM
    assert gtime.contents() == [gtime.RUN]


@pytest.mark.unsanitized
def test_progress_is_shown_only_on_a_terminal(gtime):
    make_large_run(gtime, 600_000)
    command = [gtime.tool, "export", "--format", "perfetto", "-o", os.devnull]
    assert "\r" not in gtime.execute(command).stderr
    reader, terminal = pty.openpty()
    subprocess.run(command, cwd=gtime.folder, env={}, stderr=terminal, check=True, timeout=30)
    os.close(terminal)
    with open(reader, "rb", buffering=0) as screen:
        assert b"s left" in screen.read(4096)

"""gtime doctor. A busy machine can spoil simulated readings, so there either verdict may come."""

import json
import shutil
import signal
import time

import pytest
from harness import TIMEOUT_S, US, Result

pytestmark = pytest.mark.commands_only

OK, FAILED, CANNOT_RUN = 0, 1, 2
VERDICTS = {OK: "ok", FAILED: "failed", CANNOT_RUN: "cannot_run"}
LATENCY_CASES = ["first", "second"] + [
    f"{stream}_{wait}"
    for stream in ("null", "created")
    for wait in ("wait_each", "wait_end", "no_wait")
]


def start(gtime, command, env=None):
    """Keeps every file that the doctor could leave behind inside the scratch folder."""
    return gtime.start(command, {"TMPDIR": gtime.folder, "HOME": gtime.folder, **(env or {})})


def doctor(gtime, *flags, env=None, tool=None) -> Result:
    before = gtime.contents()
    with start(gtime, [tool or gtime.tool, "doctor", *flags], env) as process:
        result = process.finish()
    for saved in gtime.folder.glob("gtime-doctor-*.json"):
        assert saved.name in result.stdout
        assert json.loads(saved.read_text())["markers"][0]["kernels"][0]["readings_ns"]
        saved.unlink()
    assert gtime.contents() == before
    return result


def findings(gtime, *flags, **options):
    result = doctor(gtime, "--format", "json", *flags, **options)
    assert result.stdout, result.stderr
    found = json.loads(result.stdout)
    assert found["verdict"] == VERDICTS[result.status]
    assert bool(found["problems"]) == (result.status != OK)
    return found


def assert_all_ran(found):
    assert found["shim_loads"]
    assert [(row["spin_ns"], row["stream"]) for row in found["kernels"]] == [
        (length * US, stream) for length in (10, 100, 1000) for stream in ("idle", "busy")
    ], found
    assert all(row["timed"] > 0 for row in found["kernels"]), found
    assert [row["case"] for row in found["latencies"]] == LATENCY_CASES
    assert all(row["plain_ns"] > 0 and row["shim_ns"] > 0 for row in found["latencies"])


def assert_problem(found, verdict, text):
    assert (found["verdict"], text in found["problems"][0]) == (verdict, True), found["problems"]


def install(gtime, folder, shim=True):
    """Copies gtime, and perhaps its shim, elsewhere."""
    prefix = gtime.folder / folder
    for part in ("bin", "lib"):
        (prefix / part).mkdir(parents=True)
    # An unpacked tarball's commands need the libraries that came with them.
    if (bundled := gtime.build / "libexec").is_dir():
        (prefix / "libexec").symlink_to(bundled)
    if shim:
        shutil.copy(gtime.shim, prefix / "lib")
    return shutil.copy(gtime.tool, prefix / "bin")


def test_finds_the_machine_and_reads_kernels_back(gtime):
    found = findings(gtime)
    assert_all_ran(found)
    assert (found["vendor"], found["spin_clock"]) == ("cuda", None)
    assert found["driver"]["version"].startswith("CUDA 1")
    assert found["driver"]["simulated"] != gtime.on_gpu
    assert found["devices"][0]["architecture"].startswith("sm_")
    assert found["shim"] == str(gtime.shim)
    for row in found["kernels"]:
        in_range = row["least_ns"] <= row["median_ns"] <= row["most_ns"]
        assert row["ok"] == (in_range and row["timed"] > row["launches"] // 2)
        assert row["raw_median_ns"] > 0.8 * row["spin_ns"]
    assert (found["verdict"] == "ok") == all(row["ok"] for row in found["kernels"])
    assert found["verdict"] == "ok" or not gtime.on_gpu, found


def test_shows_the_calibration(gtime):
    calibration = findings(gtime)["calibration"]
    assert calibration is not None
    assert min(calibration["samples"], calibration["fixed_ns"]) > 0


def test_table_has_every_part(gtime):
    result = doctor(gtime, env={"CUDA_DEVICE_MAX_CONNECTIONS": 4})
    lines = [" ".join(line.split()) for line in result.stdout.splitlines()]
    for opening in (
        "Driver CUDA ",
        "Devices 0: ",
        "Calibration ",
        "10.0 µs idle ",
        "1.00 ms busy ",
        "First launch ",
        "Created stream, no wait ",
    ):
        assert any(line.startswith(opening) for line in lines), result.stdout
    assert "CUDA_DEVICE_MAX_CONNECTIONS=4" in result.stdout
    assert ("simulated: these are not measurements" in lines) != gtime.on_gpu
    assert lines[-1].startswith({OK: "Verdict ok", FAILED: "Verdict FAILED"}[result.status])
    assert result.stderr == ""


def test_ignores_settings_and_an_enclosing_preload(gtime):
    env = {
        "GTIME_INCLUDE": "nothing",
        "GTIME_SKIP": "bad",
        "GTIME_OUTPUT": "enclosing",
        "GTIME_RUN_ID": "enclosing",
        "LD_PRELOAD": gtime.shim,
    }
    assert_all_ran(findings(gtime, env=env))
    # With good settings, an enclosing shim would record the probe that must run without one.
    found = findings(gtime, env={"LD_PRELOAD": gtime.shim})
    assert "LD_PRELOAD" not in found["gpu_variables"]


@pytest.mark.simulator_only
def test_tests_the_chosen_device(gtime):
    found = findings(gtime, "--device", "2", env={"CUDA_SIM_DEVICES": 3})
    assert (found["device"], len(found["devices"])) == (2, 3)
    assert_all_ran(found)


@pytest.mark.simulator_only
def test_works_on_an_old_driver_from_a_folder_with_odd_characters(gtime):
    tool = install(gtime, "a %h folder")
    env = {"LD_LIBRARY_PATH": gtime.build / "sim/old", "TMPDIR": "a %h folder"}
    found = findings(gtime, tool=tool, env=env)
    assert found["driver"]["version"] == "CUDA 11.4"
    assert [row["shim_ns"] > 0 for row in found["latencies"]] == [True] * len(LATENCY_CASES)


def test_no_driver_of_either_vendor(gtime):
    # The search stops at a broken file, so these also hide real drivers.
    for library in ("libcuda.so.1", "libamdhip64.so.6"):
        (gtime.folder / library).write_text("not a library")
    found = findings(gtime, env={"LD_LIBRARY_PATH": gtime.folder})
    assert_problem(found, "cannot_run", "CUDA: no NVIDIA driver could be loaded")
    assert_problem(found, "cannot_run", "libamdhip64.so.6 does not load")
    assert (found["vendor"], found["driver"], found["shim_loads"]) == (None, None, True)


def test_no_device(gtime):
    found = findings(
        gtime, "--vendor", "cuda", env={"CUDA_SIM_DEVICES": 0, "CUDA_VISIBLE_DEVICES": ""}
    )
    assert_problem(found, "cannot_run", "CUDA_ERROR_NO_DEVICE; check that nvidia-smi lists a GPU")
    assert (found["devices"], found["gpu_variables"]["CUDA_VISIBLE_DEVICES"]) == ([], "")


def test_no_such_device(gtime):
    found = findings(gtime, "--device", "999")
    assert_problem(found, "cannot_run", "--device: there is no device 999")
    assert found["devices"]


def test_reads_hip_kernels_back(rocm):
    found = findings(rocm, "--vendor", "HIP", "--device", "1", env={"HSA_SIM_DEVICES": 2})
    assert_all_ran(found)
    assert (found["vendor"], found["driver"]["simulated"]) == ("hip", True)
    assert found["driver"]["version"].startswith(f"HIP {rocm.release}.")
    assert [device["architecture"] for device in found["devices"]] == ["gfx90a"] * 2
    assert found["spin_clock"]["assumed"] == (rocm.release == 5)
    assert found["spin_clock"]["khz"] == 25_000 or rocm.release != 5
    assert ["has not been checked on AMD hardware" in note for note in found["notes"]] == [True]

    default, other = found["markers"]
    if rocm.release == 5:
        assert (default["method"], other["method"]) == ("event_pair", "timestamps")
        assert other["problem"] == "this release of ROCm has none"
    else:
        assert (default["method"], other["method"]) == ("timestamps", "event_pair")
        assert all(set(row["readings_ns"]) == {row["spin_ns"]} for row in default["kernels"])
        assert all(row["raw_median_ns"] > row["spin_ns"] for row in other["kernels"])
        assert list(other["latencies_ns"]) == LATENCY_CASES

    pair_ns = min(found["calibration"]["empty_pair_ns"], 10 * US) if rocm.release == 5 else 0
    kernel_ns = min(
        found["latencies"][LATENCY_CASES.index("created_wait_end")]["plain_ns"], 10 * US
    )
    for row in found["kernels"]:
        slack_ns = row["spin_ns"] // 1000 + pair_ns
        assert row["least_ns"] == row["spin_ns"] - 1500 - slack_ns
        assert row["most_ns"] == row["spin_ns"] + 3000 + slack_ns + kernel_ns
        assert row["raw_median_ns"] >= row["spin_ns"]


@pytest.mark.parametrize("rocm", [5], indirect=True)
def test_takes_hip_when_cuda_has_no_device(rocm):
    env = {"LD_LIBRARY_PATH": f"{rocm.build / 'sim'}:{rocm.libraries}", "CUDA_SIM_DEVICES": 0}
    text = " ".join(doctor(rocm, env=env).stdout.split())
    for part in (
        "Driver HIP 5.",
        "simulated: these are not measurements",
        "Spin clock 25 MHz, assumed",
        "1.00 ms busy",
        "found no device for CUDA: cuInit gave CUDA_ERROR_NO_DEVICE",
        "has not been checked on AMD hardware",
    ):
        assert part in text


@pytest.mark.parametrize("rocm", [6], indirect=True)
def test_compares_hips_markers_and_saves_a_file_to_send(rocm):
    text = " ".join(doctor(rocm, "--vendor", "hip").stdout.split())
    assert "Added by Timestamps Events Reading of 10.0 µs, idle +0 ns" in text
    assert "send it to gtime's developers" in text


def test_takes_cuda_first_and_mentions_hip(rocm):
    (rocm.folder / "rocm").mkdir()
    (rocm.folder / "rocm/lib").symlink_to(rocm.libraries)
    # A device that does not exist spares the time of a whole examination.
    env = {"LD_LIBRARY_PATH": rocm.build / "sim", "ROCM_PATH": rocm.folder / "rocm"}
    found = findings(rocm, "--device", "99", env=env)
    assert found["vendor"] == "cuda"
    assert found["notes"] == ["HIP has a device too; --vendor hip checks that"]

    found = findings(rocm, env=env | {"CUDA_SIM_DEVICES": 0, "HSA_SIM_DEVICES": 0})
    assert_problem(found, "cannot_run", "CUDA: cuInit gave CUDA_ERROR_NO_DEVICE")
    assert_problem(found, "cannot_run", "check that rocminfo lists a GPU")

    found = findings(rocm, "--vendor", "hip", "--device", "99", env=env)
    assert_problem(found, "cannot_run", "--device: there is no device 99")
    assert found["driver"]["version"].startswith(f"HIP {rocm.release}.")


def test_missing_or_broken_shim(gtime):
    tool = install(gtime, "copy", shim=False)
    assert_problem(findings(gtime, tool=tool), "failed", "cannot read")
    (gtime.folder / "copy/lib/libgtime.so").write_text("not a library")
    found = findings(gtime, tool=tool)
    assert_problem(found, "failed", "the shim does not load")
    assert (found["shim_loads"], found["latencies"][0]["shim_ns"]) == (False, None)


@pytest.mark.simulator_only
@pytest.mark.parametrize(
    ("call", "verdict", "message"),
    [
        ("cuInit", "cannot_run", "cuInit gave CUDA_ERROR_UNKNOWN"),
        ("cuModuleLoadData", "cannot_run", "cuModuleLoadData gave"),
        ("cuLaunchKernel:50", "cannot_run", "cuLaunchKernel gave"),
        # Only the shim makes these calls.
        ("cuEventCreate", "failed", "6 kernels went mostly untimed"),
        ("cuEventElapsedTime", "failed", "6 kernels went mostly untimed"),
    ],
)
def test_failing_driver_call(gtime, call, verdict, message):
    assert_problem(
        findings(gtime, "--vendor", "cuda", env={"CUDA_SIM_FAIL": call}), verdict, message
    )


@pytest.mark.simulator_only
def test_hung_driver_is_given_up(gtime):
    found = findings(gtime, "--vendor", "cuda", "--timeout", "1", env={"CUDA_SIM_HANG": "cuInit"})
    assert_problem(found, "cannot_run", "did not end in 1 s")


@pytest.mark.simulator_only
def test_interruption_leaves_no_files(gtime):
    with start(gtime, [gtime.tool, "doctor"], {"CUDA_SIM_HANG": "cuInit"}) as process:
        deadline = time.monotonic() + TIMEOUT_S
        while not any(gtime.folder.glob("*/stdout")) and time.monotonic() < deadline:
            time.sleep(0.01)
        process.popen.terminate()
        assert process.finish().status == -signal.SIGTERM
    assert gtime.contents() == []


@pytest.mark.parametrize(
    ("flags", "env", "message"),
    [
        ("--device x", {}, "--device: "),
        ("--device=-1", {}, "--device: "),
        ("--devise 0", {}, "did you mean --device?"),
        ("--format yaml", {}, "--format: 'yaml' is not one of"),
        ("--vendor amd", {}, "--vendor: 'amd' is not one of"),
        ("--timeout 0", {}, "--timeout: "),
        ("0", {}, "unexpected '0'"),
        ("", {"TMPDIR": "absent"}, "TMPDIR: cannot create a folder"),
    ],
)
def test_bad_requests_are_explained(gtime, flags, env, message):
    result = doctor(gtime, *flags.split(), env=env)
    assert (result.status, result.stdout) == (CANNOT_RUN, "")
    assert message in result.stderr


def test_help_lists_the_doctor_but_not_its_probe(gtime):
    text = gtime.execute([gtime.tool, "--help"]).stdout
    assert ("doctor" in text, "probe" in text) == (True, False)

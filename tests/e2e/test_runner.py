"""gtime-run stays out of the program's way, and refuses bad input before it starts."""

import shutil
import signal

import pytest
from harness import BATCH, bracketed

pytestmark = pytest.mark.simulator_only

OWN_FAILURE = 125
CANNOT_RUN = 126
NOT_FOUND = 127

# A setting, a bad value, and what the message gives as the cause.
BAD_VALUES = [
    ("include", "gemm(", "unmatched '('"),
    ("exclude", "[a-z", "unmatched '['"),
    ("devices", "first", "not a device number"),
    ("devices", "3-1", "runs backwards"),
    ("ranks", "first", "not a rank number"),
    ("hang-after", "60", "not a time with a unit"),
    ("flush-interval", "1ms", "too short"),
    ("last", "0", "too short"),
    ("skip", "-1", "not a whole number"),
    ("max-timed", "1e3", "not a whole number"),
    ("max-timed", "9" * 25, "too large"),
    ("max-overhead", "1", "write it with a percent sign"),
    ("max-overhead", "0%", "too small"),
    ("max-overhead", "abc", "not a percentage"),
    ("sample", "0", "too small"),
    ("queues", "0", "too small"),
    ("queues", "33", "too large"),
    ("pool-size", "1", "too small"),
    ("max-size", "lots", "not a size"),
    ("max-size", "4KiB", "too small"),
    ("output", "run-%z", "'%z'"),
    ("output", "a-file/run", "Not a directory"),
    ("by", "colour", "not one of"),
    ("sort", "size", "not one of"),
    ("top", "few", "not a whole number"),
]


@pytest.mark.unsanitized
def test_stdin_stdout_and_exit_status_are_the_programs(gtime):
    command = ["sh", "-c", "cat; echo own >&2; exit 42"]
    result = gtime.run_unchanged(command, stdin="typed\n", status=42)
    assert (result.stdout, result.stderr.splitlines()[0]) == ("typed\n", "own")
    assert gtime.report()["run"]["exit_code"] == 42


@pytest.mark.unsanitized
def test_everything_after_the_programs_name_is_the_programs(gtime):
    arguments = ["--help", "--", "-o", "", "two words", "--skip=x"]
    result = gtime.execute([gtime.runner, "--quiet", "printf", "[%s]", *arguments])
    assert result.stdout == "".join(f"[{argument}]" for argument in arguments)


@pytest.mark.unsanitized
def test_death_by_a_signal_is_mirrored(gtime):
    gtime.run_unchanged(["sh", "-c", "kill -USR1 $$"], status=-signal.SIGUSR1)
    report = gtime.report()
    assert (report["run"]["signal"], report["run"]["exit_code"]) == (signal.SIGUSR1, None)


def test_sigterm_is_passed_on_and_the_summary_still_printed(gtime):
    with gtime.start(gtime.under_gtime(gtime.scenario("wait_then_end", "return"))) as process:
        gtime.await_report(lambda report: bracketed(report) == BATCH)
        process.popen.terminate()
        process.wait()
        result = process.finish()
    assert result.status == -signal.SIGTERM
    assert result.says(f"in {BATCH} launches")
    assert gtime.report()["run"]["signal"] == signal.SIGTERM


def test_the_summary_goes_to_stderr_unless_quiet(gtime):
    result = gtime.run_unchanged(gtime.kernels())
    assert result.stderr == "\n" + gtime.summary("--details")
    quiet = gtime.run(gtime.kernels(), "--quiet")
    assert quiet.stderr.splitlines() == [f"gtime-run: {w}" for w in gtime.report()["warnings"]]


def test_an_existing_preload_is_kept(gtime):
    result = gtime.run_unchanged(
        gtime.kernels(), env={"LD_PRELOAD": gtime.program("libforwarder.so")}
    )
    assert f"forwarded {BATCH} launches" in result.stdout
    gtime.report().assert_batches(work=1)


def test_installed_in_a_path_with_spaces_and_reached_by_a_link(gtime):
    for file in (gtime.runner, gtime.shim):
        folder = gtime.folder / "my tools" / file.parent.name
        folder.mkdir(parents=True)
        shutil.copy(file, folder)
    gtime.runner = gtime.folder / "link"
    gtime.runner.symlink_to("my tools/bin/gtime-run")
    gtime.run(gtime.scenario("spawned_child"))
    gtime.report().assert_batches(parent=2, child=1)


@pytest.mark.parametrize("form", ["flag", "variable"])
@pytest.mark.parametrize(("setting", "value", "cause"), BAD_VALUES)
def test_a_bad_value_names_its_setting_and_cause(gtime, form, setting, value, cause):
    (gtime.folder / "a-file").touch()
    name = f"--{setting}" if form == "flag" else "GTIME_" + setting.upper().replace("-", "_")
    flags, variables = ([f"{name}={value}"], {}) if form == "flag" else ([], {name: value})
    result = gtime.execute([gtime.runner, *flags, *gtime.kernels()], variables, status=OWN_FAILURE)
    assert result.stderr.startswith(f"gtime-run: {name}: ")
    assert cause in result.stderr
    assert (result.stdout, gtime.contents()) == ("", ["a-file"])


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--inclde", "x", "true"], OWN_FAILURE, "unknown flag --inclde; did you mean --include?"),
        (["--skip"], OWN_FAILURE, "--skip: a value is missing"),
        (["--include", "", "true"], OWN_FAILURE, "--include: the value is empty"),
        ([], OWN_FAILURE, "no program given"),
        (["./absent"], NOT_FOUND, "cannot run './absent': No such file"),
        (["absent-from-the-path"], NOT_FOUND, "cannot run 'absent-from-the-path'"),
        (["./not-executable"], CANNOT_RUN, "Permission denied"),
        (["./"], CANNOT_RUN, "Is a directory"),
    ],
)
def test_a_bad_command_line_loses_no_run_even_with_overwrite(gtime, arguments, status, message):
    (gtime.folder / "not-executable").touch()
    gtime.run(gtime.kernels())
    command = [gtime.runner, "-o", gtime.RUN, "--overwrite", *arguments]
    assert message in gtime.execute(command, status=status).stderr
    assert gtime.report().launches() == {"work": BATCH}


def test_a_script_with_no_interpreter_loses_no_run_even_with_overwrite(gtime):
    script = gtime.folder / "script"
    script.write_text(f"#!{gtime.folder}/absent\n")
    script.chmod(0o755)
    gtime.run(gtime.kernels())
    assert gtime.run([script], status=NOT_FOUND).says("cannot run")
    assert gtime.report().launches() == {"work": BATCH}


@pytest.mark.parametrize("way", ["run", "preload"])
def test_a_misspelt_variable_gets_one_warning(gtime, way):
    variables = {"GTIME_INCLUED": "absent", "GTIME_OUTPUT": gtime.RUN}
    result = getattr(gtime, way)(gtime.scenario("spawned_child"), env=variables)
    assert result.stderr.count("GTIME_INCLUED") == 1
    assert result.says("did you mean GTIME_INCLUDE?")
    gtime.report().assert_batches(parent=2, child=1)


def test_no_launches_is_said_with_the_likely_causes(gtime):
    result = gtime.run_unchanged(gtime.scenario("no_launch"))
    for text in ("no kernel launch was seen", "static", "setuid", "LD_PRELOAD", "dlmopen"):
        assert result.says(text)
    report = gtime.report()
    assert (report["state"], report["kernels"], report["total_ns"]) == ("finished", [], None)


@pytest.mark.unsanitized
def test_a_parent_that_replaces_the_preload_gets_the_no_launches_message(gtime):
    result = gtime.run_unchanged(["env", "LD_PRELOAD=", *gtime.kernels()])
    assert result.says("no kernel launch was seen")


@pytest.mark.unsanitized
def test_a_static_program_runs_with_a_warning(gtime):
    result = gtime.run_unchanged([gtime.program("static_program")])
    assert result.says("static_program is statically linked")


@pytest.mark.unsanitized
def test_a_static_pie_runs_with_a_warning(gtime):
    gtime.execute(["g++", "-static-pie", "-x", "c++", "-", "-o", "pie"], stdin="int main() {}")
    assert gtime.run(["./pie"]).says("pie is statically linked")


@pytest.mark.unsanitized
def test_the_dynamic_loader_is_not_taken_for_a_static_program(gtime):
    headers = gtime.execute(["readelf", "--segments", gtime.program("scenarios")], {"LC_ALL": "C"})
    loader = headers.stdout.split("interpreter: ")[1].split("]")[0]
    for path in (loader, shutil.copy(loader, gtime.folder / "renamed")):
        assert not gtime.run([path, *gtime.kernels()]).says("cannot be timed")
        gtime.report().assert_batches(work=1)

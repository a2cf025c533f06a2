"""What works after each way to install."""

import contextlib
import re
import shutil
import sqlite3

import demo
import pytest
from installations import PIP, PORTABLE, ROOT, attempt, empty_venv, install_wheel, only, output_of
from terminal import Terminal

LIBRARIES = "cli11 elfutils fmt gcc libevent llvm lz4 msgpack ncurses nlohmann xxhash zlib zstd"


def test_it_times_a_program(prefix, record_demo):
    run = record_demo(prefix)
    demo.assert_all_counted(output_of(prefix / "bin/gtime", "report", "--format", "json", run))
    assert "flash_attention" in output_of(prefix / "bin/gtime", "report", run)


def test_pip_installs_into_a_target_folder(packages, record_demo, tmp_path):
    target = tmp_path / "target"
    output_of(*PIP, "install", "--no-index", "--target", target, only(packages, "*.whl"))
    report = output_of(target / "bin/gtime", "report", "--format", "json", record_demo(target))
    demo.assert_all_counted(report)


def test_a_musl_program_does_not_die_of_the_installed_shim(prefix, needs, tmp_path):
    (tmp_path / "main.c").write_text("int main() { return 0; }")
    output_of(needs("musl-gcc"), "main.c", cwd=tmp_path)
    output_of(tmp_path / "a.out", LD_PRELOAD=prefix / "lib/libgtime.so")


def test_the_commands_are_native(prefix):
    for name in ("gtime", "gtime-run"):
        assert (prefix / "bin" / name).read_bytes().startswith(b"\x7fELF")


def test_a_link_to_the_command_finds_the_shim(tarball, record_demo, tmp_path):
    (tmp_path / "bin").mkdir()
    for name in ("gtime", "gtime-run"):
        (tmp_path / "bin" / name).symlink_to(tarball / "bin" / name)
    assert "flash_attention" in output_of(tmp_path / "bin/gtime", "report", record_demo(tmp_path))


def test_the_bundled_sqlite_writes_a_database(tarball, record_demo, tmp_path):
    file = tmp_path / "demo.sqlite"
    output_of(tarball / "bin/gtime", "export", "-o", file, record_demo(tarball))
    with contextlib.closing(sqlite3.connect(file)) as database:
        (launches,) = database.execute("SELECT sum(launches) FROM kernels").fetchone()
    assert launches == sum(demo.LAUNCHES.values())


def test_the_bundled_ncurses_finds_the_machines_terminals(tarball, record_demo, tmp_path):
    # The toolchain's own descriptions are on this machine, and would do for any common name.
    name = "known-only-here"
    (tmp_path / "source").write_text(f"{name}|a test's terminal,\n\tsmcup=<entered>, use=xterm,\n")
    compiled = tmp_path / "compiled"
    output_of(PORTABLE / "bin/tic", "-o", compiled, tmp_path / "source")
    (tmp_path / ".terminfo/k").mkdir(parents=True)
    shutil.copy(only(compiled, f"*/{name}"), tmp_path / ".terminfo/k")

    command = [tarball / "bin/gtime", "top", record_demo(tarball)]
    with Terminal(command, tmp_path, TERM=name, HOME=tmp_path) as terminal:
        terminal.read_until("<entered>")
        terminal.type("q")
        assert terminal.process.wait() == 0


@pytest.mark.parametrize("way", ["build", "tarball"])
def test_cmake_finds_the_timer(way, install, tmp_path):
    prefix = install(way)
    version = output_of(prefix / "bin/gtime", "--version").split()[1]
    project = shutil.copytree(ROOT / "tests/packages/consumer", tmp_path / "consumer")
    options = [f"-DCMAKE_PREFIX_PATH={prefix}", f"-DWANTED_VERSION={version}", "-GNinja"]
    output_of("cmake", "-S", project, "-B", project / "build", *options)
    assert str(prefix / "include") in output_of("cmake", "--build", project / "build", "--verbose")
    assert output_of(project / "build/consumer").startswith("installed: ")


def test_the_manual_is_there(prefix):
    installed = prefix / "share/doc/gtime"
    pages = {page.relative_to(installed) for page in installed.glob("docs/**/*")}
    assert pages == {page.relative_to(ROOT) for page in ROOT.glob("docs/**/*")}
    for name in ("README.md", "CHANGELOG.md"):
        assert (installed / name).read_text() == (ROOT / name).read_text()


def test_the_examples_are_there(prefix):
    def contents(folder):
        files = [file for file in folder.rglob("*") if file.is_file() and file.suffix != ".pyc"]
        return {file.relative_to(folder): file.read_bytes() for file in files}

    examples = prefix / "share/gtime/examples"
    assert contents(examples) == contents(ROOT / "examples")
    for run in examples.glob("*.gtime"):
        assert "GPU time" in output_of(prefix / "bin/gtime", "report", run)


def test_each_library_has_its_licence(prefix):
    folder = prefix / "share/licenses/gtime"
    notice = (folder / "NOTICE").read_text()
    assert "sqlite" in notice
    assert "not found" not in notice
    for library in LIBRARIES.split():
        assert library in notice
        assert any(text.stat().st_size > 0 for text in folder.glob(f"*{library}*/*")), library
    texts = " ".join(" ".join(text.read_text() for text in folder.glob("*/*")).split())
    for title in (
        "GNU LESSER GENERAL PUBLIC LICENSE Version 3",
        "GNU GENERAL PUBLIC LICENSE Version 3",
        "GCC RUNTIME LIBRARY EXCEPTION",
    ):
        assert title in texts


def test_pip_uninstalls_all_of_it(packages, tmp_path):
    prefix = install_wheel(packages, tmp_path)
    output_of(*empty_venv(prefix), "uninstall", "--yes", "gtime")
    assert [path for path in tmp_path.rglob("*gtime*") if path.is_file()] == []


def test_pip_names_the_command_that_installs_missing_libraries(tmp_path):
    no_headers = f"-DCMAKE_FIND_ROOT_PATH={tmp_path};-DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY"
    offline = ["--no-index", "--find-links", PORTABLE / "wheels"]
    result = attempt(
        *empty_venv(tmp_path), "install", *offline, ROOT, SKBUILD_CMAKE_ARGS=no_headers
    )
    assert result.returncode != 0
    assert re.search(r"sudo apt-get install g\+\+ .*libcli11-dev .*llvm-22-dev\n", result.stderr)
    assert "scripts/package" in result.stderr

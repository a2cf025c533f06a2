"""Each way to install gtime, as a user would take it. Each function returns the prefix."""

import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PORTABLE = ROOT / ".deps/portable"
PIP = [PORTABLE / "bin/python", "-I", "-m", "pip", "--disable-pip-version-check"]
TIMEOUT_S = 120


def environment(**added):
    unwanted = re.compile(r"(GTIME|LD|CUDA_SIM)_.*|TERMINFO.*|COLUMNS")
    kept = {name: value for name, value in os.environ.items() if not unwanted.fullmatch(name)}
    return kept | {name: str(value) for name, value in added.items()}


def attempt(*command, cwd=None, **variables):
    return subprocess.run(
        [str(word) for word in command],
        cwd=cwd,
        env=environment(**variables),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=TIMEOUT_S,
        check=False,
    )


def output_of(*command, **options):
    result = attempt(*command, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def only(folder, pattern):
    (path,) = folder.glob(pattern)
    return path


def install_build(build, folder):
    output_of("cmake", "--install", build, "--prefix", folder / "first place")
    return (folder / "first place").rename(folder / "moved")


def install_tarball(packages, folder):
    prefix = folder / "with a space"
    prefix.mkdir()
    output_of("tar", "-xf", only(packages, "*.tar.gz"), "--strip-components=1", "-C", prefix)
    return prefix


def install_deb(packages, folder):
    # This root has no libc6 package, and the user may not be root.
    options = [f"--root={folder}", "--force-depends,not-root,bad-path", "--log=/dev/null"]
    output_of("dpkg", *options, "--install", only(packages, "*.deb"))
    return folder / "usr"


def empty_venv(folder):
    """Returns the pip command that installs into it."""
    output_of(sys.executable, "-m", "venv", "--without-pip", folder)
    return [*PIP, "--python", folder / "bin/python"]


def install_wheel(packages, folder):
    prefix = folder / "an environment"
    output_of(*empty_venv(prefix), "install", "--no-index", only(packages, "*.whl"))
    return prefix


def flags_in_help(*command):
    return set(re.findall(r"^  (?:-\w,)?(--[-\w]+)", output_of(*command, "--help"), re.MULTILINE))


def subcommands(prefix):
    return re.findall(r"^  (\w+) ", output_of(prefix / "bin/gtime", "--help"), re.MULTILINE)


def commands(prefix):
    return [["gtime-run"], *(["gtime", word] for word in subcommands(prefix))]

"""Finds the native files that came with this package, and runs the command."""

import functools
import os
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path

Value = str | int | float | os.PathLike[str]
# True gives a switch, False and None give nothing, and a list repeats the option.
Option = Value | bool | Iterable[Value] | None


class Error(RuntimeError):
    """What gtime refuses or fails to do."""

    __module__ = "gtime"

    @classmethod
    def from_stderr(cls, text: str) -> "Error":
        return cls(text.strip().removeprefix("gtime: ") or "gtime ended without a message")


@functools.cache
def native_files() -> tuple[Path, Path]:
    """The command and the shim. Every way to install puts this package within their prefix."""
    for prefix in Path(__file__).resolve().parents:
        # pip install --target leaves only the second.
        for shim in (prefix / "lib/libgtime.so", prefix / "libexec/gtime/libgtime.so"):
            if shim.is_file() and (prefix / "bin/gtime").is_file():
                return prefix / "bin/gtime", shim
    raise Error(f"no folder above {Path(__file__).parent} has bin/gtime; install gtime again")


def flag_name(keyword: str) -> str:
    return keyword.lower().replace("_", "-")


def flags_of(options: Mapping[str, Option]) -> list[str]:
    flags = []
    for keyword, given in options.items():
        flag = "--" + flag_name(keyword)
        if given is True:
            flags.append(flag)
        elif isinstance(given, Iterable) and not isinstance(given, str):
            flags += [f"{flag}={value}" for value in given]
        elif given is not False and given is not None:
            flags.append(f"{flag}={given}")
    return flags


def output_of(*arguments: str) -> str:
    result = subprocess.run(
        [native_files()[0], *arguments],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    # A program that ignores SIGCHLD never learns the status.
    if result.returncode != 0 or not result.stdout:
        raise Error.from_stderr(result.stderr)
    return result.stdout

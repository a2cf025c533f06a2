"""The man pages and the completions agree with --help, and work in man and the shells."""

import re
import shlex

import pytest
from installations import attempt, commands, flags_in_help, subcommands
from terminal import Terminal


@pytest.fixture
def man(tarball, needs):
    def render(name):
        command = [needs("man"), "--warnings=w", "-M", tarball / "share/man", name]
        result = attempt(*command, MANWIDTH=80, LC_ALL="C.UTF-8")
        assert (result.returncode, result.stderr) == (0, "")
        return result.stdout

    return render


def test_each_command_has_a_page_with_its_flags(tarball, man):
    for program, *words in commands(tarball):
        options = man("-".join([program, *words])).split("\nOPTIONS\n")[1].split("\nENVIRONMENT")[0]
        listed = set(re.findall(r"^ {4,7}(?:-\w, )?(--[-\w]+)", options, re.MULTILINE))
        assert listed == flags_in_help(tarball / "bin" / program, *words)
    assert re.findall(r"gtime-(\w+)\(1\)\n", man("gtime")) == [*subcommands(tarball), "run"]


def test_the_page_lists_each_variable(tarball, man):
    flags = flags_in_help(tarball / "bin/gtime-run") - {"--help", "--version"}
    variables = {"GTIME_" + flag[2:].upper().replace("-", "_") for flag in flags}
    assert "GTIME_MAX_OVERHEAD" in variables
    assert set(re.findall(r"GTIME_\w+", man("gtime-run").split("ENVIRONMENT")[1])) == variables


def test_every_package_has_the_same_manuals(prefix, tarball):
    for folder in ("man", "bash-completion", "zsh", "fish"):
        files = [file for file in (tarball / "share" / folder).rglob("*") if file.is_file()]
        assert files
        for file in files:
            assert (prefix / file.relative_to(tarball)).read_text() == file.read_text()


# What is typed before a tab, and what the line is after it.
COMPLETIONS = {
    "gtime rep": "gtime report",
    "gtime report --sor": "gtime report --sort",
    "gtime report --sort med": "gtime report --sort median",
    "gtime report --sort=lau": "gtime report --sort=launches",
    "gtime report --raw some-fi": "gtime report --raw some-file",
    "gtime export --format perf": "gtime export --format perfetto",
    "gtime export -o some-fi": "gtime export -o some-file",
    "gtime diff --fail": "gtime diff --fail-over",
    "gtime-run --graphs wh": "gtime-run --graphs whole",
    "gtime-run --top 3 --max-ov": "gtime-run --top 3 --max-overhead",
    "gtime-run --stacks --top 3 sha256s": "gtime-run --stacks --top 3 sha256sum",
    "gtime-run --top=3 -- sha256s": "gtime-run --top=3 -- sha256sum",
    "gtime-run cat some-fi": "gtime-run cat some-file",
    # The flags after the program are the program's.
    "gtime-run cat --max-ov": "gtime-run cat --max-ov",
}
WITH_LISTS = COMPLETIONS | {"gtime report --by shape,str": "gtime report --by shape,stream"}


@pytest.mark.parametrize("shell", ["bash", "zsh"])
def test_a_tab_completes(shell, tarball, needs, tmp_path):
    share = shlex.quote(str(tarball / "share"))
    options, setup = {
        "bash": (["--norc", "--noprofile"], f"source {share}/bash-completion/completions/gtime"),
        "zsh": (["-f"], f"fpath+=({share}/zsh/site-functions); autoload compinit; compinit -uD"),
    }[shell]
    (tmp_path / "some-file").touch()
    with Terminal([needs(shell), *options], tmp_path, TERM="dumb", HOME=tmp_path) as terminal:
        terminal.type(f"set -o emacs; {setup}; PS1=ready$((1))\n")
        terminal.read_until("ready1")
        for typed in WITH_LISTS:
            # Ctrl-A goes to the start, so that the line is printed and not run.
            terminal.type(f"{typed}\t\x01>>lines echo \n")
        terminal.type("echo done$((1))\n")
        terminal.read_until("done1")
    lines = (tmp_path / "lines").read_text().splitlines()
    assert [line.rstrip("=,") for line in lines] == list(WITH_LISTS.values())


def test_fish_completes(tarball, needs, tmp_path):
    (tmp_path / "some-file").touch()
    script = (
        "set -p fish_complete_path $argv[1]; for line in $argv[2..]; complete -C $line; echo =; end"
    )
    folder = tarball / "share/fish/vendor_completions.d"
    command = [needs("fish"), "--no-config", "-c", script, folder, *COMPLETIONS]
    path = f"{tarball}/bin:/usr/bin:/bin"
    result = attempt(*command, cwd=tmp_path, HOME=tmp_path, PATH=path)
    assert (result.returncode, result.stderr) == (0, "")
    answers = result.stdout.split("=\n")[:-1]
    for (typed, completed), answer in zip(COMPLETIONS.items(), answers, strict=True):
        offers = [line.split("\t")[0] for line in answer.splitlines()]
        assert offers == ([] if typed == completed else completed.split()[-1:]), typed

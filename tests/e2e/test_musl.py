"""A program that is linked with musl cannot load the shim, and runs as if there were none."""

import json

import pytest

pytestmark = [pytest.mark.simulator_only, pytest.mark.unsanitized]

STATUS = 3
SOURCE = f"""#include <stdio.h>
#include <stdlib.h>
int main(int argc, char** argv) {{
  printf("%d arguments, and %c\\n", argc, getchar());
  fflush(stdout);
  return getenv("THEN") && system(getenv("THEN")) ? 1 : {STATUS};
}}"""
STARTS = {
    "itself": ["./musl"],
    "as an interpreter": ["./script"],
    "by a shell": ["sh", "-c", "./musl; exit $?"],
    "by posix_spawn": [
        "/usr/bin/python3",
        "-c",
        "import os; os.posix_spawn('musl', ['musl'], os.environ); exit(os.wait()[1] >> 8)",
    ],
}


@pytest.fixture(autouse=True)
def musl_program(gtime, installed):
    gtime.execute([installed("musl-gcc"), "-x", "c", "-", "-o", "musl"], stdin=SOURCE)
    (gtime.folder / "script").write_text(f"#!{gtime.folder}/musl\n")
    (gtime.folder / "script").chmod(0o755)


@pytest.mark.parametrize("way", STARTS)
def test_it_keeps_its_output_and_status(gtime, way):
    options = {"stdin": "x", "status": STATUS}
    result = gtime.run_unchanged(STARTS[way], **options)
    assert result.stdout.endswith(" arguments, and x\n")
    assert result.says("musl is linked with musl") == (way == "itself")
    assert gtime.preload(STARTS[way], **options) == gtime.execute(STARTS[way], **options)


def test_its_own_children_are_timed(gtime):
    child = " ".join(map(str, gtime.kernels()))
    gtime.run(["./musl"], env={"THEN": child}, stdin="x", status=STATUS)
    gtime.report().assert_batches(work=1)


def test_inspect_says_that_it_is_out_of_reach(gtime):
    found = json.loads(gtime.execute([gtime.tool, "inspect", "--format", "json", "musl"]).stdout)
    assert found["preload"] == {"reaches": False, "obstacle": "musl"}


def test_glibc_does_not_see_the_names_that_keep_musl_away(gtime):
    script = """import ctypes
for name in ("stdin", "__libc_start_main"):
    first, own = (ctypes.c_char.in_dll(ctypes.CDLL(of), name) for of in (SHIM, "libc.so.6"))
    print(ctypes.addressof(first) == ctypes.addressof(own))"""
    command = ["/usr/bin/python3", "-c", script.replace("SHIM", repr(str(gtime.shim)))]
    assert gtime.preload(command).stdout == "True\nTrue\n"

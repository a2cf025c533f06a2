"""Whatever a run's files hold, each command ends soon, in little memory and without a crash.

The checksums are made right again, or the reader would see nothing but damage.
"""

import copy
import json
import random
import re
import shutil

import pytest
from exports import ERROR_STATUS, GRAPH, STEP
from harness import BATCH, MS, TIMEOUT_S
from timeline import DEFINITIONS, FILE_HEADER, FRAME_HEADER, FRAME_MARKER, PROCESS, TOTALS, frames

pytestmark = [pytest.mark.simulator_only, pytest.mark.commands_only]

NUMBERS = [0, 1, -1, 2, 255, 2**31 - 1, 2**32 - 1, 2**40, 2**62, 2**63 - 1, -(2**63), 2**64 - 1]
FRACTIONS = [0.0, -1.0, 1e-300, 1e300, float("inf"), float("nan")]
TEXTS = ["", "\0", "<(" * 4000, "_Z" + "I" * 4000, "/dev/zero", b"\xff\xc3"]
FORMATS = ["html", "perfetto", "chrome", "sqlite", "csv", "markdown", "folded"]
COMMANDS = [
    "report",
    "report --format json --by shape,stream,range,site,rank",
    "report --by graph,device,process --latency --raw",
    "report --last 1s",
    "top --once",
    "serve --once --textfile out.prom",
    "diff --fail-over 5% whole.gtime",
    *(f"export --overwrite -o out --format {name}" for name in FORMATS),
]
MAX_MEMORY = 1 << 30
MAX_OUTPUT = 64 << 20
MAX_SECONDS = 10
# A sanitizer's report, or an exception that a library threw.
UNEXPLAINED = re.compile(r"Sanitizer|runtime error|std::|::at|::_M_|json.exception|File too large")


def places(value):
    """Each container and key within it. A long column counts as a short one."""
    if isinstance(value, list | dict):
        for key in list(value) if isinstance(value, dict) else range(min(len(value), 16)):
            yield value, key
            yield from places(value[key])


def mutated(value, chance):
    if chance.random() < 0.05:
        return chance.choice([None, [], {}, "", 0])
    if isinstance(value, list):
        return chance.choice([value[:-1], value[1:], value * 2, value[::-1]])
    if isinstance(value, dict):
        return {
            chance.choice([0, key + 1]) if isinstance(key, int) else "": v
            for key, v in value.items()
        }
    if isinstance(value, bool):
        return not value
    if isinstance(value, int):
        return chance.choice([*NUMBERS, value // 2, abs(value - 1), value ^ 1])
    return chance.choice(FRACTIONS if isinstance(value, float) else TEXTS)


def frame_of(kind, record):
    import msgpack
    import xxhash

    payload = msgpack.packb(record)
    checksum = xxhash.xxh64_intdigest(payload, kind)
    return FRAME_HEADER.pack(FRAME_MARKER, kind, len(payload), checksum) + payload


def write_mutant(file, original, chance):
    changed = [[kind, record] for kind, record in copy.deepcopy(original)]
    frame = chance.choice(changed)
    for _ in range(chance.randint(1, 3)):
        container, key = chance.choice([(frame, 1), *places(frame[1])])
        container[key] = mutated(container[key], chance)
    file.write_bytes(FILE_HEADER + b"".join(frame_of(*each) for each in changed))


@pytest.fixture
def limits(request):
    words = ["prlimit", f"--cpu={MAX_SECONDS}", f"--fsize={MAX_OUTPUT}"]
    return words if request.config.getoption("--sanitized") else [*words, f"--data={MAX_MEMORY}"]


def test_no_command_fails_on_a_mutated_run(cuda_steps, limits, request):
    gtime = cuda_steps.gtime
    words = f"{STEP} {GRAPH} sync launch=stuck,1,{250 * MS} sync"
    for rank in range(2):
        job = {"RANK": rank, "WORLD_SIZE": 2}
        cuda_steps.run(words, "--run-id", "job", "--stacks", "--hang-after", "100ms", env=job)
    shutil.copytree(gtime.folder / gtime.RUN, gtime.folder / "whole.gtime")
    files = (
        4 * gtime.files("*.gtime-totals") + gtime.files("*.gtime-timeline") + gtime.files("*.run")
    )
    opened, faults = 0, {}
    for seed in range(request.config.getoption("--mutants")):
        chance = random.Random(seed)
        file = chance.choice(files)
        whole = gtime.folder / "whole.gtime" / file.name
        write_mutant(file, list(frames(whole)), chance)
        command = COMMANDS[seed % len(COMMANDS)]
        with gtime.start([*limits, gtime.tool, *command.split(), gtime.RUN]) as process:
            _, stderr = process.popen.communicate(timeout=TIMEOUT_S)
        status = process.popen.returncode
        if not 0 <= status <= ERROR_STATUS or UNEXPLAINED.search(stderr):
            faults[seed] = (command, status, stderr[:400])
        opened += status == 0
        shutil.copy(whole, file)
    assert not faults, "\n".join(map(str, faults.items()))
    assert opened > seed // 2


def test_a_start_that_no_clock_gives_is_damage(gtime):
    started_unix_ns = 5
    gtime.run(gtime.kernels())
    (file,) = gtime.files("*.gtime-totals")
    records = list(frames(file))
    dict(records)[PROCESS][started_unix_ns] = -(2**63)
    file.write_bytes(FILE_HEADER + b"".join(frame_of(*each) for each in records))
    result = gtime.execute([gtime.tool, "report", "--format=json", gtime.RUN])
    assert any("is damaged" in text for text in json.loads(result.stdout)["warnings"])


def too_many_rows(file):
    for first in range(0, 1_050_000, 50_000):
        file.write(frame_of(TOTALS, dict.fromkeys(range(first, first + 50_000), ())))


def a_huge_list(file):
    file.write(frame_of(DEFINITIONS, [[()] * 10_000_000]))


def false_markers(file):
    file.write(FRAME_HEADER.pack(FRAME_MARKER, TOTALS, 4 << 20, 0) * (1 << 19))


def too_many_bytes(file):
    file.truncate(2 << 30)


def more_than_the_memory(file):
    file.truncate(MAX_MEMORY - 8192)


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    ("spoil", "warning"),
    [
        (too_many_rows, "over 1000000 entries"),
        (a_huge_list, "is damaged"),
        (false_markers, "is damaged"),
        (too_many_bytes, "File too large"),
        (more_than_the_memory, "too little memory"),
    ],
)
def test_a_file_past_the_limits_is_named_and_the_others_are_shown(gtime, limits, spoil, warning):
    gtime.run(gtime.kernels())
    with (gtime.folder / gtime.RUN / "other.gtime-totals").open("wb") as file:
        file.write(FILE_HEADER)
        spoil(file)
    result = gtime.execute([*limits, gtime.tool, "report", "--format=json", gtime.RUN])
    report = json.loads(result.stdout)
    assert (report["launches"], report["complete"]) == (BATCH, False)
    assert any("other.gtime-totals" in text and warning in text for text in report["warnings"])

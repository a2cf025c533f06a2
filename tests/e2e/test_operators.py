"""--by op, module and stack, and the backward pass, of a model on the stand-in for libtorch."""

import re
import shutil
import sys
from collections import Counter
from pathlib import Path

import pytest
from exports import export

pytestmark = [pytest.mark.simulator_only, pytest.mark.unsanitized]

STEPS = 30
MODES = pytest.mark.parametrize("flags", [[], ["--stacks"]], ids=["default", "stacks"])


def train(gtime, *flags, ranges="", library=None):
    program = Path(__file__).with_name("torch_program.py")
    library = library or gtime.program("stand_ins/libtorch_cpu.so")
    gtime.run([sys.executable, program, library, STEPS, *ranges.split()], *flags)


def launches_per_step(gtime, by, key):
    launches = Counter()
    for row in gtime.report("--by", by)["kernels"]:
        launches[key(row)] += row["launches"]
    return {name: round(count / STEPS) for name, count in launches.items() if count > STEPS / 2}


@MODES
def test_one_kernel_is_shared_among_its_operators(gtime, flags):
    train(gtime, *flags)
    assert launches_per_step(gtime, "op", lambda row: (row["op"], row["autograd_node"])) == {
        ("aten::addmm", None): 4,
        ("aten::mm", "AddmmBackward0"): 8,
        ("aten::sum", "autograd::engine"): 4,
        ("aten::relu", None): 3,
        ("aten::relu", "ReluBackward0"): 3,
        ("aten::add_", "ViewBackward0"): 3,
        ("aten::add_", None): 1,
    }
    report = gtime.report("--by", "op")
    assert (report["ops"][0]["op"], report["sites_sampled"]) == ("aten::mm", not flags)
    assert sum(each["launches"] for each in report["ops"]) == report["kernel_launches"]


def test_operators_need_none_of_the_programs_files(gtime):
    library = Path(shutil.copy(gtime.program("stand_ins/libtorch_cpu.so"), gtime.folder))
    train(gtime, library=library)
    library.unlink()
    report = gtime.report("--by", "op")
    assert report["ops"][0]["op"] == "aten::mm"
    assert [warning for warning in report["warnings"] if "libtorch" in warning] == []


def test_operators_outlast_the_trace(gtime):
    train(gtime)
    for segment in gtime.files("*.gtime-calls"):
        segment.unlink()
    launches = launches_per_step(gtime, "op", lambda row: row["op"])
    assert set(launches) == {"aten::addmm", "aten::mm", "aten::sum", "aten::relu", "aten::add_"}


@MODES
def test_the_backward_pass_belongs_to_the_module_that_caused_it(gtime, flags):
    train(gtime, *flags)
    assert launches_by_module(gtime) == {
        "Model/Block/Linear": 3,
        "Model/Block/Linear/backward": 9,
        "Model/Block/ReLU": 3,
        "Model/Block/ReLU/backward": 3,
        # A view launches nothing forward, so only its neighbours tell where it was.
        "Model/Block/backward": 3,
        "Model/Linear": 1,
        "Model/Linear/backward": 3,
        "": 1,
    }
    (model,) = (m for m in gtime.report("--by", "module")["modules"] if m["module"] == ["Model"])
    assert model["launches"] == 25 * STEPS


def launches_by_module(gtime):
    return launches_per_step(gtime, "module", lambda row: "/".join(row["module"]))


@MODES
def test_a_module_under_no_grad_has_no_backward_pass(gtime, flags):
    train(gtime, *flags, ranges="teacher")
    launches = launches_by_module(gtime)
    assert [path for path in launches if path.startswith("Teacher")] == ["Teacher/Linear"]
    assert sum(count for path, count in launches.items() if path.endswith("backward")) == 18


def test_what_a_checkpoint_recomputes_is_in_its_modules_backward_pass(gtime):
    train(gtime, "--stacks", ranges="checkpoint")
    launches = launches_by_module(gtime)
    paths = ["Model/Block/Linear", "Model/Block/ReLU", "Model/Linear"]
    assert [launches[f"{path}/backward"] for path in paths] == [12, 6, 3]


def test_a_period_has_only_the_modules_that_ran_in_it(gtime):
    train(gtime, ranges="evaluate_first")
    for flags, has_teacher in [([], True), (["--steady"], False)]:
        modules = [each["module"] for each in gtime.report("--by", "module", *flags)["modules"]]
        assert (["Teacher"] in modules) == has_teacher


@pytest.mark.parametrize(
    ("ranges", "expected"),
    [
        ("", {"": 8, "backward": 18}),
        ("step", {"step": 8, "step/backward": 18}),
        ("step loss.backward", {"step": 8, "step/loss.backward": 18}),
        ("blocks", {"": 2, "backward": 3, "blocks": 6, "blocks/backward": 15}),
    ],
)
def test_the_backward_pass_belongs_to_the_range_that_caused_it(gtime, ranges, expected):
    train(gtime, ranges=ranges)
    assert launches_per_step(gtime, "range", lambda row: "/".join(row["range"])) == expected


def test_a_stack_has_the_users_frames_and_then_the_operator(gtime):
    train(gtime)
    folded = export(gtime, "--format", "folded", "--by", "stack").stdout
    stacks = {
        re.sub(r"torch_program.py:\d+ in |^[^;]*;| \d+$", "", line) for line in folded.splitlines()
    }
    assert {
        "<module>;step;Model.forward;Block.forward;Linear.forward;run;aten::addmm;gemm",
        "<module>;step;run;aten::add_;elementwise",
        "backward;AddmmBackward0;aten::mm;gemm",
    } <= stacks
    assert "_call_impl" not in folded


@MODES
def test_a_second_caller_has_its_own_launches_and_their_operators(gtime, flags):
    train(gtime, *flags, ranges="warm_up")
    products = Counter()
    for each in gtime.report("--by", "stack")["stacks"]:
        if each["stack"][-1] == "aten::addmm":
            products[each["stack"][0]] += each["launches"]
    assert list(products.values()) == pytest.approx([4 * STEPS] * 2, rel=0.4)


def test_a_short_phase_keeps_its_share_of_a_kernel(gtime):
    train(gtime, ranges="phases")
    stacks = gtime.report("--by", "stack")["stacks"]
    (phase,) = [each for each in stacks if each["stack"][-1].endswith("in short_phase")]
    assert phase["launches"] == pytest.approx(100 * STEPS, rel=0.2)


def test_dimensions_nest_in_one_order(gtime):
    train(gtime, ranges="step")
    table = gtime.table("--by", "shape, OP,module,range", "--top", "all", env={"COLUMNS": 200})
    assert "Range / Module / Operator / Kernel" in table
    ops = gtime.report("--by", "op,module")["ops"]
    assert (ops[0]["module"], ops[0]["op"]) == (
        ["Model", "Block", "Linear", "backward"],
        "aten::mm",
    )


def test_a_native_program_has_stacks_and_no_modules(cuda_steps):
    cuda_steps.run(["sites"] * 50)
    stacks = [row["stack"] for row in cuda_steps.report("--by", "stack")["kernels"]]
    assert stacks and all(stack[0].endswith(" in main") and len(stack) > 2 for stack in stacks)
    warnings = cuda_steps.report("--by", "module")["warnings"]
    assert "--by module found no launch within a PyTorch module" in warnings

"""gtime's own declarations of hipBLASLt and RCCL are those of AMD's newest Python bindings, which
AMD generates from its headers."""

import re

import pytest
from test_vendor_headers import NEWEST, SOURCE

pytestmark = [pytest.mark.simulator_only, pytest.mark.unsanitized]

BINDINGS = NEWEST / "rocm/bindings"
OURS = """
#include "nccl/api.hpp"
#include "rocblas/api.hpp"
#define FUNCTION(name, parameters) cdef int name parameters;
#define CALL(name, handler, parameters, arguments) FUNCTION(name, parameters)
GTIME_HIPBLAS_LT_CALLS(CALL) GTIME_HIPBLAS_LT_QUERIES(FUNCTION)
GTIME_NCCL_CALLS(CALL) GTIME_RCCL_CALLS(CALL) GTIME_NCCL_QUERIES(FUNCTION)
"""
POINTER = re.compile(r"\*|\b(hipblasLt(MatmulDesc|MatrixLayout)|ncclComm|hipStream)_t\b")
# The parameters that gtime reads, and could take for a neighbour of the same kind.
READ = re.compile(r"[ad]desc|rows|cols|type|attr|computetype|(send|recv)counts|datatype|comm")


@pytest.fixture
def theirs(lacks):
    if not (BINDINGS / "cyhipblaslt.pxd").exists():
        lacks("AMD's bindings of hipBLASLt and RCCL")
    return declarations(
        "".join((BINDINGS / name).read_text() for name in ("cyhipblaslt.pxd", "cyrccl.pxd"))
    )


def described(parameter):
    """How it is passed, and its name if gtime reads it."""
    name = re.findall(r"\w+", parameter)[-1].lower().replace("_", "")
    is_wide = re.search(r"\b(size_t|u?int64_t)\b", parameter)
    kind = "pointer" if POINTER.search(parameter) else "wide" if is_wide else "int"
    return kind, name if READ.fullmatch(name) else None


def declarations(text):
    return {
        name: [described(each) for each in parameters.split(",") if each.strip()]
        for name, parameters in re.findall(r"\bcdef \w+ (\w+) ?\(([^()]*)\)", text)
    }


def ours(gtime):
    (gtime.folder / "source.cpp").write_text(OURS)
    command = ["c++", "-std=c++20", "-E", "-P", f"-I{SOURCE}/interposer", "source.cpp"]
    return declarations(gtime.execute(command).stdout)


def test_the_parameters_agree(gtime, theirs):
    own = {name: each for name, each in ours(gtime).items() if not name.endswith("Config")}
    assert own["hipblasLtMatmul"][11] == ("pointer", "ddesc")
    assert own == {name: theirs.get(name) for name in own}


def test_each_collective_of_rccl_has_a_hook(gtime, theirs):
    collectives = {
        name
        for name, parameters in theirs.items()
        if {("int", "datatype"), ("pointer", "comm")} <= set(parameters)
    }
    assert "ncclAllToAllv" in collectives
    assert collectives - set(ours(gtime)) == {"ncclPutSignal", "ncclRedOpCreatePreMulSum"}

"""gtime's own declarations of cuBLAS, cuBLASLt and NCCL are those of NVIDIA's newest headers."""

import re

import pytest
from test_vendor_headers import CUDA_HEADERS, NEWEST, SOURCE, compile_with_newest_cuda

pytestmark = [pytest.mark.simulator_only, pytest.mark.unsanitized]

FOLDERS = [f"-I{SOURCE}/interposer", "-isystem", NEWEST / "nvidia/nccl/include"]
THEIRS = "#include <cublas_v2.h>\n#include <cublasLt.h>\n#include <nccl.h>\n"
OURS = '#include "cublas/api.hpp"\n#include "nccl/api.hpp"\n'
EACH_FUNCTION = """
#define CALL(name, handler, parameters, arguments) FUNCTION(name, parameters)
GTIME_CUBLAS_CALLS(CALL) GTIME_CUBLAS_LT_CALLS(CALL) GTIME_NCCL_CALLS(CALL)
GTIME_CUBLAS_QUERIES(FUNCTION) GTIME_CUBLAS_LT_QUERIES(FUNCTION) GTIME_NCCL_QUERIES(FUNCTION)
"""
# Pointers to sizes must agree in their type too, since gtime follows them.
CHECKS = """
#include <type_traits>
template <class Ours, class Theirs> constexpr bool is_alike = std::is_same_v<Ours, Theirs> ||
  (std::is_same_v<Ours, int> && std::is_enum_v<Theirs> && sizeof(Theirs) == sizeof(int));
template <class Ours, class Theirs> constexpr bool is_alike<Ours*, Theirs*> = [] {
  if constexpr (std::is_void_v<Ours>) return true;
  else return is_alike<std::remove_cv_t<Ours>, std::remove_cv_t<Theirs>>;
}();
template <class... Ours> struct Like {
  template <class Result, class... Theirs>
  requires(is_alike<int, Result> && sizeof...(Ours) == sizeof...(Theirs)
           && (is_alike<Ours, Theirs> && ...))
  static constexpr bool has(Result (*)(Theirs...)) { return true; }
};
template <class... Ours> Like<Ours...> like(int (*)(Ours...));
// It is wider only so that it passes any argument on.
#define NcclInt int
#define FUNCTION(name, parameters) \\
  static_assert(decltype(like(std::add_pointer_t<int parameters>()))::has(name), #name);
#define VALUE(name, value) static_assert(::name == value);
GTIME_CUBLAS_CONSTANTS(VALUE)
#define TYPE(name, value, bytes) static_assert(name == value);
GTIME_NCCL_TYPES(TYPE)
static_assert(ncclNumTypes == 12 && ncclSystemError == 2 && NCCL_MAJOR == 2);
static_assert(gtime::cublas::kNewestVersion == CUBLAS_VER_MAJOR);
"""
# The parameters that gtime reads, by what the headers call them.
READ = re.compile(
    r"(handle|trans|[mnk]|atype|computetype|batchcount|groupcount|groupsize|[ad]desc|computedesc"
    r"|count|datatype|comm)(array)?"
)


@pytest.fixture(autouse=True)
def _headers(lacks):
    if not (CUDA_HEADERS / "cublasLt.h").exists():
        lacks("the headers of cuBLAS and NCCL")


def preprocessed(gtime, text):
    source = gtime.folder / "source.cpp"
    source.write_text(text)
    return compile_with_newest_cuda(gtime, "-E", "-P", *FOLDERS, source)


def declarations(text):
    """The places of the parameters that gtime reads, by function."""
    found = {}
    for name, parameters in re.findall(r"\b((?:cublas|nccl)\w+)\s*\(([^()]*)\)\s*;", text):
        words = [re.findall(r"\w+", each)[-1] for each in parameters.split(",") if each.strip()]
        words = [re.sub("_|^(send|recv|light)", "", word.lower()) for word in words]
        read = {at: match[1] for at, word in enumerate(words) if (match := READ.fullmatch(word))}
        found.setdefault(name, read)
    return found


def ours(gtime):
    listing = "#define FUNCTION(name, parameters) int name parameters;\n" + EACH_FUNCTION
    return declarations(preprocessed(gtime, OURS + listing))


def test_the_types_and_constants_agree(gtime):
    # The header has overloads of three calls, which only convert an argument.
    text = re.sub(
        r"(static inline cublasStatus_t )(cublasGemm\w*Ex\()",
        r"\1converting_\2",
        preprocessed(gtime, THEIRS + OURS + CHECKS + EACH_FUNCTION),
    )
    source = gtime.folder / "check.cpp"
    source.write_text(text)
    assert compile_with_newest_cuda(gtime, "-fsyntax-only", "-w", *FOLDERS, source) == ""


def test_each_parameter_that_is_read_has_its_place(gtime):
    theirs = declarations(preprocessed(gtime, THEIRS))
    own = ours(gtime)
    assert own["cublasGemmEx"] == {
        0: "handle",
        3: "m",
        4: "n",
        5: "k",
        8: "atype",
        17: "computetype",
    }
    assert own == {name: theirs[name] for name in own}


def test_the_shim_exports_each_product_and_collective(gtime):
    theirs = declarations(preprocessed(gtime, THEIRS))
    wanted = {
        name
        for name, read in theirs.items()
        if re.fullmatch(r"cublas(?!.*3m)([A-Z]?[Gg]emm\w*|[A-Z]gemv_v2\w*|LtMatmul)", name)
        or (re.match("nccl(?!Put|Signal)", name) and {"count", "datatype"} <= {*read.values()})
    }
    listing = gtime.execute(["nm", "--dynamic", "--defined-only", gtime.shim]).stdout
    exports = set(re.findall(r"\b(?:cublas|nccl)\w+", listing))
    groups = {"ncclGroupStart", "ncclGroupEnd", "ncclGroupSimulateEnd"}
    of_rccl = {"ncclAllToAll", "ncclAllToAllv", "ncclAlltoAllv", "ncclAllReduceWithBias"}
    assert exports == wanted | groups | of_rccl

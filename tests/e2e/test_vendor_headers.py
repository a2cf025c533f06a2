"""Each call of the vendors' newest releases that can queue or change work has a hook, or a reason
to have none. scripts/lib/optional.sh pins those releases."""

import re
from pathlib import Path

import pytest

pytestmark = [pytest.mark.simulator_only, pytest.mark.unsanitized]

SOURCE = Path(__file__).resolve().parents[2]
NEWEST = SOURCE / ".deps/newest-headers"
CUDA_HEADERS = NEWEST / "nvidia/cu13/include"
# AMD generates this from its headers, which no registry has in a recent release.
HIP_DECLARATIONS = NEWEST / "rocm/bindings/cyhip.pxd"

# In a call's name or among its parameters.
MAY_NEED_HOOK = re.compile(
    r"^\w*(Launch|Mem(cpy|set)|Cpy|Capture|GraphExec|Instantiate|Async)"
    r"|\b(CUstream|CUgraphExec|hipStream_t|hipGraphExec_t)\b"
)

# Patterns of names, without the suffix for per-thread streams.
HARMLESS = {
    "it only asks": [
        r"(cu|hip)(Stream|GraphExec|GraphNode|ExtStream)Get\w+",
        r"(cu|hip)StreamIsCapturing",
        r"hipGetStreamDeviceId|hipKernelNameRefByPtr",
    ],
    "it queues nothing": [
        r"(cu|hip)Stream(SetAttribute|CopyAttributes|UpdateCaptureDependencies(_v2)?)",
        r"(cu|hip)ThreadExchangeStreamCaptureMode",
        r"cuDevice(Unr|R)egisterAsyncNotification",
    ],
    "a graph is read when it is instantiated": [
        r"(cu|hip|hipDrv)Graph(AddMem(cpy|set)Node|Mem(cpy|set)Node[GS]etParams)\w*",
    ],
    "it takes no time on the GPU, and waits for nothing": [r"cuMemFreeAsync"],
    "its addresses have 32 bits": [
        r"cuMemcpy([HDA]to[HDA]|2D|3D|2DUnaligned)(Async)?|cuMemsetD(2D)?(8|16|32)",
    ],
    "on HIP a launch's two events are recorded within its call, whatever is round it": [
        r"hipStream(Query|Synchronize|WaitEvent|AddCallback|BatchMemOp|AttachMemAsync)",
        r"hipStream(Wait|Write)Value(32|64)|hipEventRecord(WithFlags)?|hipLaunchHostFunc",
        r"hip(Signal|Wait)ExternalSemaphoresAsync|hipGraphics(Map|Unmap)Resources",
        r"hip(Drv)?Mem(Prefetch|Discard|DiscardAndPrefetch)(Batch)?Async(_v2)?",
        r"hip(Malloc|MallocFromPool|Free|MemMapArray)Async|hipGraphUpload",
    ],
    "on HIP no graph is instrumented, and this changes no kernel": [
        r"hip(Drv)?GraphExec(Mem(cpy|set)|Host|Event|ExternalSemaphores|BatchMemOp)\w*NodeSet\w+",
    ],
    "the stream is added at its first launch": [
        r"hipExtStreamCreateWithCUMask|hipExecutionCtxStreamCreate",
    ],
}
PATTERNS = [re.compile(pattern) for patterns in HARMLESS.values() for pattern in patterns]


@pytest.fixture(autouse=True)
def _headers(lacks):
    if not HIP_DECLARATIONS.exists():
        lacks("the vendors' newest headers")


def compile_with_newest_cuda(gtime, *words):
    flags = ["-std=c++20", "-D__CUDA_API_VERSION_INTERNAL", "-isystem", CUDA_HEADERS]
    return gtime.execute(["c++", *flags, "-xc++", *words]).stdout


def test_each_call_has_a_hook_or_a_reason_to_have_none(gtime):
    cuda = compile_with_newest_cuda(gtime, "-E", "-P", CUDA_HEADERS / "cuda.h")
    declarations = [
        *re.findall(r"\bCUresult\s+(cu\w+\s*\([^;]*);", cuda),
        *re.findall(r"^cdef [^(\n]*\b(hip\w+\(.*)", HIP_DECLARATIONS.read_text(), re.MULTILINE),
    ]
    calls = {each.split("(")[0].strip() for each in declarations if MAY_NEED_HOOK.search(each)}
    assert {"cuLaunchKernel_ptsz", "hipLaunchKernel_spt"} <= calls
    hooked = gtime.execute(["nm", "--dynamic", "--defined-only", gtime.shim]).stdout.split()
    others = {re.sub("_(ptsz|spt)$", "", call) for call in calls.difference(hooked)}
    assert sorted(call for call in others if not any(p.fullmatch(call) for p in PATTERNS)) == []
    assert [p.pattern for p in PATTERNS if not any(map(p.fullmatch, others))] == []


def test_gtimes_own_declarations_are_those_of_the_newest_cuda(gtime):
    source = gtime.folder / "check.cpp"
    source.write_text(
        '#include "cuda/newer_calls.hpp"\n'
        "static_assert(gtime::cuda::kNewestHookedVersion == CUDA_VERSION);\n"
    )
    assert compile_with_newest_cuda(gtime, "-fsyntax-only", f"-I{SOURCE}/interposer", source) == ""


NVML_CHECKS = """
#include <nvml.h>
#include <cstddef>
#include <type_traits>
#include "nvml/api.hpp"
using namespace gtime::nvml;

template <class Ours> struct Theirs { using type = Ours; };
template <class Ours> using theirs = typename Theirs<Ours>::type;
template <class Ours> struct Theirs<Ours*> { using type = theirs<Ours>*; };
template <class R, class... P> struct Theirs<R(P...)> { using type = theirs<R>(theirs<P>...); };
#define TYPE(ours, name) template <> struct Theirs<ours> { using type = name; }; \\
  static_assert(sizeof(ours) == sizeof(name));
#define FIELD(type, ours, name) \\
  static_assert(offsetof(type, ours) == offsetof(theirs<type>, name) \\
    && std::is_same_v<decltype(type::ours), decltype(theirs<type>::name)>);
#define VALUE(ours, name) static_assert((unsigned long long)(ours) == (unsigned long long)(name));
#define CALL(name, parameters) \\
  static_assert(std::is_same_v<theirs<Result parameters>, decltype(name)>, #name);

TYPE(Result, nvmlReturn_t) TYPE(ClockType, nvmlClockType_t) TYPE(Sensor, nvmlTemperatureSensors_t)
TYPE(Handle, nvmlDevice_t) TYPE(Memory, nvmlMemory_t) TYPE(Utilization, nvmlUtilization_t)
TYPE(ProcessEntry, nvmlProcessInfo_t) TYPE(ProcessUtilization, nvmlProcessUtilizationSample_t)
FIELD(Memory, used, used) FIELD(Utilization, gpu_percent, gpu)
FIELD(ProcessEntry, pid, pid) FIELD(ProcessEntry, memory_bytes, usedGpuMemory)
FIELD(ProcessUtilization, pid, pid) FIELD(ProcessUtilization, at_us, timeStamp)
FIELD(ProcessUtilization, sm_percent, smUtil)
VALUE(Result::success, NVML_SUCCESS) VALUE(Result::not_supported, NVML_ERROR_NOT_SUPPORTED)
VALUE(Result::not_found, NVML_ERROR_NOT_FOUND)
VALUE(Result::insufficient_size, NVML_ERROR_INSUFFICIENT_SIZE)
VALUE(ClockType::sm, NVML_CLOCK_SM) VALUE(ClockType::memory, NVML_CLOCK_MEM)
VALUE(Sensor::gpu, NVML_TEMPERATURE_GPU) VALUE(kNotAvailable, NVML_VALUE_NOT_AVAILABLE)
VALUE(kIdle, nvmlClocksEventReasonGpuIdle) VALUE(kPowerCap, nvmlClocksEventReasonSwPowerCap)
VALUE(kHardwareSlowdown, nvmlClocksThrottleReasonHwSlowdown)
VALUE(kSoftwareThermal, nvmlClocksEventReasonSwThermalSlowdown)
VALUE(kHardwareThermal, nvmlClocksThrottleReasonHwThermalSlowdown)
VALUE(kPowerBrake, nvmlClocksThrottleReasonHwPowerBrakeSlowdown)
GTIME_NVML_CALLS(CALL)
"""


def test_gtimes_own_declarations_are_those_of_the_newest_nvml(gtime, lacks):
    if not (CUDA_HEADERS / "nvml.h").exists():
        lacks("NVML's header")
    source = gtime.folder / "check.cpp"
    source.write_text(NVML_CHECKS)
    assert compile_with_newest_cuda(gtime, "-fsyntax-only", f"-I{SOURCE}/tools", source) == ""

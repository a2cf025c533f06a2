"""Runs commands on one of AMD's real HIP runtimes, above the stand-in for the HSA library."""

from __future__ import annotations

import subprocess
from dataclasses import dataclass
from pathlib import Path

from harness import Gtime

EXT_MANGLED = "_Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_j"  # noqa: E501
HCC_MANGLED = (
    "_Z24hipHccModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_"
)
# Otherwise hipStreamWaitValue64 is a kernel, which the stand-in does not run.
WAIT_IN_THE_QUEUE = {"GPU_STREAMOPS_CP_WAIT": 1}
PER_THREAD_FORMS = ("", "Async", "_spt", "Async_spt")
HIP_HOOKS = f"""
    hipLaunchKernel hipLaunchKernel_spt hipExtLaunchKernel hipConfigureCall hipLaunchByPtr
    hipLaunchCooperativeKernel hipLaunchCooperativeKernel_spt hipGraphLaunch hipGraphLaunch_spt
    hipModuleLaunchKernel hipModuleLaunchCooperativeKernel hipLaunchKernelExC hipDrvLaunchKernelEx
    hipExtModuleLaunchKernel hipHccModuleLaunchKernel {EXT_MANGLED} {HCC_MANGLED}
    hipLaunchCooperativeKernelMultiDevice hipExtLaunchMultiKernelMultiDevice
    hipModuleLaunchCooperativeKernelMultiDevice
    hipGetProcAddress hipGetProcAddress_spt hipGetDriverEntryPoint hipGetDriverEntryPoint_spt
    hipGetLastError hipPeekAtLastError
    hipStreamBeginCapture hipStreamBeginCapture_spt hipStreamBeginCaptureToGraph
    hipStreamEndCapture hipStreamEndCapture_spt
    hipStreamCreate hipStreamCreateWithFlags hipStreamCreateWithPriority hipStreamDestroy
    hipGraphInstantiate hipGraphInstantiateWithFlags hipGraphInstantiateWithParams
    hipGraphExecKernelNodeSetParams hipGraphExecNodeSetParams hipGraphExecChildGraphNodeSetParams
    hipGraphExecUpdate hipGraphNodeSetEnabled
    hipModuleUnload hipLibraryUnload hipGraphExecDestroy hipDeviceReset
    hipProfilerStart hipProfilerStop hipMemcpyWithStream
    hipModuleGetFunction hipLibraryGetKernel hipGetFuncBySymbol
    hipMemcpyBatchAsync hipMemcpyAtoA hipMemcpyAtoD hipMemcpyDtoA hipMemcpy2DArrayToArray
    hipMemcpyToArray hipMemcpyFromArray hipMemcpyFromArray_spt
    hipRegisterTracerCallback hipExtStreamCreateWithCUMask
    hipDeviceSynchronize hipStreamSynchronize hipStreamSynchronize_spt hipEventSynchronize
    hipMalloc hipMallocManaged hipExtMallocWithFlags hipMallocPitch hipFree
    hipMemCreate hipMemSetAccess hipMemUnmap hipMemRelease
    hipHostMalloc hipHostAlloc hipMallocHost hipHostRegister
    hipHostFree hipFreeHost hipHostUnregister
    hipMemcpy3DBatchAsync hipDrvMemcpy2DUnaligned
""".split()
HIP_HOOKS += [
    f"hip{call}{form}"
    for calls, forms in (
        ("Memcpy Memcpy2D Memcpy3D MemcpyToSymbol MemcpyFromSymbol", PER_THREAD_FORMS),
        ("Memset Memset2D Memset3D Memcpy2DToArray Memcpy2DFromArray", PER_THREAD_FORMS),
        ("MemcpyParam2D DrvMemcpy3D", ("", "Async")),
        ("Memcpy3DPeer MemcpyHtoA MemcpyAtoH MemsetD2D8 MemsetD2D16 MemsetD2D32", ("", "Async")),
        ("MemcpyHtoD MemcpyDtoH MemcpyDtoD MemcpyPeer MemsetD8 MemsetD16 MemsetD32", ("", "Async")),
    )
    for call in calls.split()
    for form in forms
]


@dataclass
class Packet:
    """A line of the stand-in's log, which is the truth about what ran."""

    queue: int
    kernel: str | None
    grid: list[int]  # in blocks
    block: list[int]
    release_fence: str
    start_ns: int
    end_ns: int

    @staticmethod
    def parse(line):
        _, queue, kind, kernel, items, block, _, release, start, end = line.split()
        items, block = ([int(size) for size in sizes.split(",")] for sizes in (items, block))
        grid = [-(-count // max(size, 1)) for count, size in zip(items, block, strict=True)]
        kernel = kernel if kind == "dispatch" else None
        return Packet(int(queue), kernel, grid, block, release, int(start), int(end))


class Rocm(Gtime):
    def __init__(self, build: Path, folder: Path, release: int):
        super().__init__(build, folder, on_gpu=False)
        self.release = release
        self.libraries = build / f"rocm/{release}"
        self.stand_in = build / "sim/hsa/libhsa-runtime64.so.1"

    def scenario(self, name, *arguments):
        return [self.program(f"hip_scenarios_{self.release}"), name, *arguments]

    def start(self, command, env=None, stdout=subprocess.PIPE):
        environment = {"LD_LIBRARY_PATH": self.libraries, **(env or {})}
        # Preloaded, because a runtime's own run path comes before LD_LIBRARY_PATH.
        environment["LD_PRELOAD"] = f"{environment.get('LD_PRELOAD', '')} {self.stand_in}".strip()
        return super().start(command, environment, stdout)

    def packets(self, run, *arguments):
        """What `run(*arguments)` put on the hardware queues, in order of start."""
        log = self.folder / "packets"
        run(*arguments, env={"HSA_SIM_PACKETS": log})
        packets = [Packet.parse(line) for line in log.read_text().splitlines()]
        log.unlink()
        return packets

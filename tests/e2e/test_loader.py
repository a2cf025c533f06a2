"""The shim's dlsym and exports change no lookup of the program's."""

import re
import shutil

import pytest
from harness import BATCH
from rocm import HIP_HOOKS

pytestmark = pytest.mark.simulator_only

HANDLED = "survive_an_error"
GLIBC = re.compile(r"(libc|libm|libdl|libpthread|librt|ld-linux[\w-]*)\.so\.\d")
PROCESS_HOOKS = "_exit _Exit abort execl execle execlp execv execve execvp execvpe fexecve"
DRIVER_HOOKS = """
    cuLaunchKernel cuLaunchKernel_ptsz cuLaunchKernelEx cuLaunchKernelEx_ptsz
    cuLaunchCooperativeKernel cuLaunchCooperativeKernel_ptsz cuLaunchCooperativeKernelMultiDevice
    cuLaunch cuLaunchGrid cuLaunchGridAsync cuGraphLaunch cuGraphLaunch_ptsz cuGraphExecDestroy
    cuModuleGetFunction cuLibraryGetKernel cuKernelGetFunction cuModuleUnload cuLibraryUnload
    cuCtxDestroy cuCtxDestroy_v2 cuCtxDetach cuGreenCtxDestroy cuDevicePrimaryCtxRetain
    cuDevicePrimaryCtxReset cuDevicePrimaryCtxReset_v2
    cuDevicePrimaryCtxRelease cuDevicePrimaryCtxRelease_v2 cuGetProcAddress cuGetProcAddress_v2
    cuStreamBeginCapture cuStreamBeginCapture_ptsz cuStreamBeginCapture_v2
    cuStreamBeginCapture_v2_ptsz cuStreamBeginCaptureToGraph cuStreamBeginCaptureToGraph_ptsz
    cuStreamEndCapture cuStreamEndCapture_ptsz
    cuGraphAddChildGraphNode cuGraphClone
cuGraphAddNode cuGraphAddNode_v2
    cuGraphInstantiate cuGraphInstantiate_v2 cuGraphInstantiateWithFlags
    cuGraphInstantiateWithParams cuGraphInstantiateWithParams_ptsz cuGraphUpload cuGraphUpload_ptsz
    cuGraphExecUpdate cuGraphExecUpdate_v2 cuGraphNodeSetEnabled cuGraphExecNodeSetParams
    cuGraphExecKernelNodeSetParams cuGraphExecKernelNodeSetParams_v2 cuGraphExecMemcpyNodeSetParams
    cuGraphExecMemsetNodeSetParams cuGraphExecHostNodeSetParams cuGraphExecChildGraphNodeSetParams
    cuGraphExecEventRecordNodeSetEvent cuGraphExecEventWaitNodeSetEvent
    cuGraphExecBatchMemOpNodeSetParams cuGraphExecExternalSemaphoresSignalNodeSetParams
    cuGraphExecExternalSemaphoresWaitNodeSetParams cuProfilerStart cuProfilerStop
"""
FILLS = [f"cuMemset{rows}D{bits}" for rows in ("", "D2") for bits in (8, 16, 32)]
SYNCHRONOUS_HOOKS = [
    "cuMemcpy",
    "cuMemcpyPeer",
    "cuMemcpy3DPeer",
    "cuMemcpyHtoD_v2",
    "cuMemcpyDtoH_v2",
    "cuMemcpyDtoD_v2",
    "cuMemcpy2D_v2",
    "cuMemcpy2DUnaligned_v2",
    "cuMemcpy3D_v2",
    "cuMemcpyHtoA_v2",
    "cuMemcpyDtoA_v2",
    "cuMemcpyAtoH_v2",
    "cuMemcpyAtoD_v2",
    "cuMemcpyAtoA_v2",
] + [f"{fill}_v2" for fill in FILLS]
ASYNCHRONOUS_HOOKS = [
    "cuMemcpyAsync",
    "cuMemcpyPeerAsync",
    "cuMemcpy3DPeerAsync",
    "cuMemcpy2DAsync_v2",
    "cuMemcpy3DAsync_v2",
    "cuMemcpyHtoDAsync_v2",
    "cuMemcpyDtoHAsync_v2",
    "cuMemcpyDtoDAsync_v2",
    "cuMemcpyHtoAAsync_v2",
    "cuMemcpyAtoHAsync_v2",
    "cuMemcpyBatchAsync",
    "cuMemcpyBatchAsync_v2",
] + [f"{fill}Async" for fill in FILLS]
TRANSFER_HOOKS = [
    name + suffix
    for names, per_thread in ((SYNCHRONOUS_HOOKS, "_ptds"), (ASYNCHRONOUS_HOOKS, "_ptsz"))
    for name in names
    for suffix in ("", per_thread)
]
STREAM_COMMANDS = """
    cuStreamQuery cuStreamSynchronize
    cuEventRecord cuEventRecordWithFlags cuStreamWaitEvent cuLaunchHostFunc
    cuStreamAddCallback cuWaitExternalSemaphoresAsync cuSignalExternalSemaphoresAsync
    cuStreamWaitValue32 cuStreamWaitValue32_v2 cuStreamWaitValue64 cuStreamWaitValue64_v2
    cuStreamWriteValue32 cuStreamWriteValue32_v2 cuStreamWriteValue64 cuStreamWriteValue64_v2
    cuStreamBatchMemOp cuStreamBatchMemOp_v2 cuGraphicsMapResources cuGraphicsUnmapResources
    cuStreamAttachMemAsync cuMemAllocAsync cuMemAllocFromPoolAsync cuMemMapArrayAsync
    cuMemPrefetchAsync cuMemPrefetchAsync_v2 cuMemPrefetchBatchAsync cuMemDiscardBatchAsync
    cuMemDiscardAndPrefetchBatchAsync cuMemBatchDecompressAsync
    cuMemcpy3DBatchAsync cuMemcpy3DBatchAsync_v2 cuFabricCpyBatchAsync cuLaunchHostFunc_v2
    cuMemcpyWithAttributesAsync cuMemcpy3DWithAttributesAsync
    cuStreamBeginRecaptureToGraph cuStreamBeginCaptureToCig cuStreamEndCaptureToCig
"""
MEMORY_HOOKS = """
    cuMemAlloc_v2 cuMemAllocManaged cuMemAllocPitch_v2 cuMemCreate cuMemSetAccess cuMemFree_v2
    cuMemUnmap cuMemRelease cuMemAllocHost_v2 cuMemHostAlloc cuMemHostRegister_v2 cuMemFreeHost
    cuMemHostUnregister"""
STREAM_HOOKS = """
    cuStreamCreate cuStreamCreateWithPriority cuGreenCtxStreamCreate cuStreamDestroy
    cuStreamDestroy_v2 cuCtxSynchronize cuCtxSynchronize_v2 cuEventSynchronize cuCtxWaitEvent
    cuGreenCtxWaitEvent
"""
RANGE_HOOKS = """
    roctxRangePushA roctxRangePop roctxRangeStartA roctxRangeStop
    roctxProfilerPause roctxProfilerResume gtime_start_range gtime_end_range
"""


def preload_in_order(gtime, library, order):
    """An environment that preloads a test library and the shim, for the run `gtime.RUN`."""
    libraries = [gtime.shim, gtime.program(library)]
    if order == "gtime last":
        libraries.reverse()
    return {"LD_PRELOAD": ":".join(map(str, libraries)), "GTIME_OUTPUT": gtime.RUN}


@pytest.mark.parametrize(
    ("driver", "folder", "expected"),
    [
        ("none", "sim", "default cuLaunchKernel: null, its error"),
        ("none", "sim", "default hipLaunchKernel: null, its error"),
        ("global", "sim", "program hipGetProcAddress: null, its error"),
        ("local", "sim", "driver cuLaunchKernel: found, no error"),
        ("global", "sim", "default cuLaunchKernel: found, no error"),
        ("local", "sim/old", "driver cuGetProcAddress_v2: null, its error"),
        ("global", "sim/old", "default cuGetProcAddress_v2: null, its error"),
    ],
)
def test_probes_and_dlerror_are_unchanged(gtime, driver, folder, expected):
    command = [gtime.program("driverless"), "probes", driver]
    result = gtime.run_unchanged(command, env={"LD_LIBRARY_PATH": gtime.build / folder})
    assert expected in result.stdout.splitlines()


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    ("preload", "expected"),
    [
        ("", "CUDA null, HIP null"),
        ("libcuda.so.1", "CUDA found, HIP null"),
        ("hip7/libamdhip64.so.7", "CUDA null, HIP found"),
    ],
)
def test_a_weak_reference_finds_only_what_is_there(gtime, preload, expected):
    environment = {"LD_PRELOAD": gtime.build / "sim" / preload if preload else ""}
    result = gtime.run_unchanged([gtime.program("driverless"), "weak_probes"], env=environment)
    assert result.stdout == expected + "\n"


@pytest.mark.unsanitized
@pytest.mark.parametrize("when", ["at start", "later"])
def test_a_library_that_uses_hooked_names_for_its_own_ends(gtime, when):
    library = gtime.program("libnamesakes.so")
    functions = ["use_variables", "probe_weakly", "call_own_function", "seen_by_constructor"]
    command = [gtime.program("driverless"), "call_each"]
    command += [word for function in functions for word in (library, function)]
    result = gtime.run_unchanged(command, env={"LD_PRELOAD": library if when == "at start" else ""})
    assert result.stdout.split() == ["2", "0", "7", "0"]


@pytest.mark.unsanitized
def test_a_tail_call_reaches_its_own_copy_of_the_runtime(gtime):
    first, second = (gtime.program(f"libtail_calls{copy}.so") for copy in ("", "_bundled"))
    calls = [first, "last_error", second, "fail", first, "last_error", second, "last_error"]
    folders = f"{gtime.build}/sim/hip7:{gtime.build}/sim/hip7/bundled"
    command = [gtime.program("driverless"), "call_each", *calls]
    result = gtime.run_unchanged(command, env={"LD_LIBRARY_PATH": folders})
    assert result.stdout.split() == ["0", "101", "0", "101"]


@pytest.mark.unsanitized
@pytest.mark.parametrize("opener", ["library", "program"])
def test_a_sibling_is_found_by_its_openers_run_path_and_its_function_by_handle(gtime, opener):
    library, expected = (
        (gtime.program("libfront.so"), "41\n") if opener == "library" else ("libback.so", "40\n")
    )
    command = [gtime.program("driverless"), "call_each", library, "cudnnCreate"]
    assert gtime.run_unchanged(command).stdout == expected


@pytest.mark.unsanitized
def test_a_cpp_library_that_comes_first_on_the_path_is_not_used(gtime):
    for name in ("libstdc++.so.6", "libgcc_s.so.1"):
        (gtime.folder / name).symlink_to(gtime.program("siblings/libback.so"))
    environment = {"LD_LIBRARY_PATH": f"{gtime.folder}:{gtime.build}/sim", "LD_BIND_NOW": 1}
    gtime.run_unchanged(plugin(gtime, "local"), env=environment)
    gtime.report().assert_batches(in_plugin=1)


@pytest.mark.unsanitized
@pytest.mark.parametrize("bind_now", ["", "1"], ids=["lazy", "now"])
def test_constructors_run_in_their_order(gtime, bind_now):
    command = [gtime.program("driverless"), "call_lazily", "libneeds_late.so", "order_was_right"]
    folders = f"{gtime.build}/tests:{gtime.build}/sim"
    result = gtime.run_unchanged(command, env={"LD_LIBRARY_PATH": folders, "LD_BIND_NOW": bind_now})
    assert result.stdout == "1\n"


@pytest.mark.unsanitized
@pytest.mark.parametrize("binding", ["call_each", "call_lazily"])
def test_a_library_keeps_the_handler_that_it_put_in_place_of_abort(gtime, binding):
    command = [gtime.program("driverless"), binding, gtime.program("libhandler.so"), HANDLED]
    assert gtime.preload(command).stdout == "1\n"


@pytest.mark.unsanitized
def test_a_child_that_is_forked_during_loads_can_look_things_up(gtime):
    arguments = ["forks_during_loads", gtime.program("libhandler.so"), HANDLED]
    result = gtime.preload([gtime.program("driverless"), *arguments])
    assert (result.stdout, gtime.contents()) == ("done\n", [])


@pytest.mark.unsanitized
def test_a_lookup_does_not_wait_for_a_listing_of_the_libraries(gtime):
    result = gtime.preload([gtime.program("driverless"), "lookups_during_a_listing"])
    assert result.stdout == "done\n"


@pytest.mark.unsanitized
@pytest.mark.parametrize("shims", [1, 2])
def test_threads_open_and_close_plugins_at_once(gtime, shims):
    plugin = gtime.program("libhandler.so")
    copies = [shutil.copy(plugin, gtime.folder / f"lib{name}.so") for name in "abcd"]
    preloads = [gtime.shim, shutil.copy(gtime.shim, gtime.folder)][:shims]
    command = [gtime.program("driverless"), "plugins_come_and_go", HANDLED, *copies]
    result = gtime.execute(command, {"LD_PRELOAD": ":".join(map(str, preloads))})
    assert result.stdout == "done\n"


@pytest.mark.unsanitized
def test_another_installations_shim_gives_way(gtime):
    gtime.run(gtime.kernels(), env={"LD_PRELOAD": shutil.copy(gtime.shim, gtime.folder)})
    gtime.report().assert_batches(work=1)


@pytest.mark.unsanitized
def test_a_dlclose_that_fails_says_why(gtime):
    result = gtime.run_unchanged([gtime.program("driverless"), "close_twice"])
    assert "not open" in result.stdout


@pytest.mark.unsanitized
def test_a_deeply_bound_plugin_is_timed_each_time_while_others_come_and_go(gtime):
    command = [gtime.program("driverless"), "deep_binding_during_loads"]
    command += [
        gtime.program("libplugin.so"),
        "run_plugin",
        gtime.program("libhandler.so"),
        HANDLED,
    ]
    gtime.run(command)
    assert gtime.report().launches() == {"in_plugin": 10 * BATCH}


@pytest.mark.unsanitized
def test_a_plugins_destructor_can_wait_for_its_gpu_thread(gtime):
    command = [gtime.program("driverless"), "close_after_another"]
    command += [gtime.program("libworker.so"), "start_worker"]
    command += [gtime.program("libhandler.so"), HANDLED]
    assert gtime.run_unchanged(command).stdout == "stopped\nclosed\n"
    gtime.report().assert_batches(in_plugin=1)


def open_and_close(gtime, library, binding="local"):
    return [gtime.program("driverless"), "open_and_close", gtime.program(library), binding]


@pytest.mark.unsanitized
@pytest.mark.parametrize("binding", ["local", "deep"])
@pytest.mark.parametrize(
    "place", ["constructor", "constructor's thread", "destructor", "destructor's thread"]
)
def test_first_calls_under_dlopen_and_dlclose_are_timed(gtime, place, binding):
    # Lazy binding would take the loader's lock without gtime too.
    environment = {"WORK_IN": place, "LD_BIND_NOW": 1}
    result = gtime.run_unchanged(open_and_close(gtime, "libjoiner.so", binding), env=environment)
    assert result.stdout == "worked\nclosed with 0\nno HIP\n"
    gtime.report().assert_batches(in_plugin=1)
    assert gtime.report("--by", "range").launches_by_range() == {"joined/in_plugin": BATCH}
    # On a card, compiling them would wait for the lock that the joining thread holds.
    no_stamps = gtime.report()["devices"][0]["calibration"]["no_stamps"] or ""
    assert ("loading a library" in no_stamps) == ("thread" in place)


@pytest.mark.unsanitized
def test_a_runtime_that_was_not_used_goes_with_its_plugin(gtime):
    command = open_and_close(gtime, "libtail_calls.so")
    result = gtime.run_unchanged(command, env={"LD_LIBRARY_PATH": gtime.build / "sim/hip7"})
    assert result.stdout == "closed with 0\nno HIP\n"


@pytest.mark.unsanitized
def test_a_destructors_exceptions_pass_as_they_would(gtime):
    arguments = open_and_close(gtime, "libthrower.so")[1:]
    result = gtime.run_unchanged([gtime.program("with_shared_unwinder"), *arguments])
    assert result.stdout == "caught within\ncaught outside\n"


@pytest.mark.unsanitized
def test_a_library_without_start_up_code_is_corrected_before_it_is_used(gtime):
    command = [
        gtime.program("driverless"),
        "call_each",
        gtime.program("libbare.so"),
        "probe_weakly",
    ]
    assert gtime.run_unchanged(command).stdout == "0\n"


@pytest.mark.unsanitized
def test_first_calls_leave_a_pending_dlerror(gtime):
    command = [gtime.program("driverless"), "call_with_pending_error"]
    result = gtime.run_unchanged([*command, gtime.program("libplugin.so"), "run_in_range"])
    assert "undefined symbol: absent" in result.stdout
    gtime.report().assert_batches(in_plugin=1)


@pytest.mark.unsanitized
@pytest.mark.parametrize("when", ["at start", "later"])
def test_what_a_library_finds_through_rtld_next_is_timed(gtime, when):
    command = plugin(gtime, "local", "run_by_next_lookup")
    preload = f'LD_PRELOAD="$LD_PRELOAD:{gtime.program("libplugin.so")}"' * (when == "at start")
    gtime.run(["sh", "-c", f'{preload} exec "$@"', "-", *command])
    gtime.report().assert_batches(in_plugin=1)


def plugin(gtime, binding, function="run_plugin"):
    return [gtime.program("driverless"), "plugin", gtime.program("libplugin.so"), binding, function]


def test_a_locally_opened_plugin_that_links_the_driver(gtime):
    command = plugin(gtime, "local")
    assert gtime.run_unchanged(command).stdout == "cuInit found\ncuLaunchKernel found\n"
    gtime.report().assert_batches(in_plugin=1)


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    "function", ["run_plugin", "run_by_lookup", "run_by_default_lookup", "run_and_leave"]
)
@pytest.mark.parametrize("bind_now", ["", "1"], ids=["lazy", "now"])
def test_a_deeply_bound_plugin_is_timed(gtime, bind_now, function):
    gtime.run_unchanged(plugin(gtime, "deep", function), env={"LD_BIND_NOW": bind_now})
    gtime.report().assert_batches(in_plugin=1)


@pytest.mark.unsanitized
def test_a_plugin_in_a_namespace_of_its_own_gets_the_no_launches_message(gtime):
    result = gtime.run_unchanged(plugin(gtime, "apart"))
    assert result.says("launch was seen") and result.says("dlmopen")


@pytest.mark.unsanitized
@pytest.mark.parametrize("order", [("local", "apart"), ("apart", "local")], ids="-".join)
def test_a_run_that_lacks_the_launches_of_another_namespace_warns(gtime, order):
    first, second = (plugin(gtime, binding) for binding in order)
    assert gtime.run_unchanged(first + second[2:]).says("dlmopen")
    report = gtime.report()
    report.assert_batches(in_plugin=1)
    # A launch may be stalled by chance, which assert_batches has judged.
    others = [warning for warning in report["warnings"] if warning not in report.loss_warnings()]
    assert ["dlmopen" in warning for warning in others] == [True]


@pytest.mark.parametrize("order", ["gtime first", "gtime last"])
def test_a_library_that_forwards_through_rtld_next(gtime, order):
    result = gtime.execute(gtime.kernels(), preload_in_order(gtime, "libforwarder.so", order))
    assert result.stdout == f"forwarded {BATCH} launches\n{BATCH} launches\n"
    gtime.report().assert_batches(work=1)


@pytest.mark.unsanitized
@pytest.mark.parametrize("order", ["gtime first", "gtime last"])
@pytest.mark.parametrize("route", ["dlsym", "self_lookup_v2"])
def test_beside_another_dlsym_hook_each_sees_a_launch_once(gtime, route, order):
    command = [gtime.program("entry_points"), "current", route]
    result = gtime.execute(command, preload_in_order(gtime, "libother_tool.so", order))
    assert f"the other tool saw {BATCH} launches" in result.stdout
    # Six entry points for kernels, then two graphs and their kernels.
    assert sorted(gtime.report().launches().values()) == [BATCH] * 6 + [5 * BATCH] * 4


@pytest.mark.unsanitized
def test_a_shell_with_no_driver_is_undisturbed(gtime):
    environment = {"LD_LIBRARY_PATH": "", "LD_BIND_NOW": 1}
    result = gtime.preload(["sh", "-c", "echo piped | cat; exit 3"], environment, status=3)
    assert (result.stdout, result.stderr, gtime.contents()) == ("piped\n", "", [])


@pytest.mark.unsanitized
def test_the_shim_needs_only_the_public_part_of_glibc(gtime):
    listing = gtime.execute(["readelf", "--dynamic", "--version-info", gtime.shim]).stdout
    needed = re.findall(r"\(NEEDED\).*\[(.*)\]", listing)
    assert "libc.so.6" in needed
    assert [library for library in needed if not GLIBC.fullmatch(library)] == []
    assert "GLIBC_PRIVATE" not in listing


@pytest.mark.unsanitized
def test_the_shim_exports_only_its_hooks(gtime):
    listing = gtime.execute(["nm", "--dynamic", "--defined-only", gtime.shim]).stdout
    exports = {line.split()[-1] for line in listing.splitlines()}
    hidden_from_glibc = {"stdin", "__libc_start_main"}
    # test_library_headers.py and test_hip7_library_calls.py have those of the libraries.
    of_libraries = re.compile("(cublas|nccl|hipblasLt)[A-Z]|rocblas_")
    exports = {name for name in exports if not of_libraries.match(name)}
    assert exports - hidden_from_glibc == {
        "dlopen",
        "dlsym",
        "dlvsym",
        "dlclose",
        "__gmon_start__",
        "__asan_default_options",
        "InitializeInjection",
        "gtime_accept_attach",
        "gtime_swap_pointers",
        "gtime_locked_call",
        "gtime_pending_locked_call",
        *PROCESS_HOOKS.split(),
        *DRIVER_HOOKS.split(),
        *TRANSFER_HOOKS,
        *MEMORY_HOOKS.split(),
        *STREAM_HOOKS.split(),
        *(name + suffix for name in STREAM_COMMANDS.split() for suffix in ("", "_ptsz")),
        *HIP_HOOKS,
        *RANGE_HOOKS.split(),
    }

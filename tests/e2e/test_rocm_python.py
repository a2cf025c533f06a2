"""gtime.record() on AMD's real runtimes."""

import pytest
from harness import BATCH, Report, bracketed
from test_python_package import WAYS, python


@pytest.mark.parametrize("way", WAYS[:2])
def test_a_block_has_its_launches_and_times_them(rocm, way):
    (runtime,) = rocm.libraries.glob(f"libamdhip64.so.{rocm.release}")
    variables = [f"HIP_RUNTIME={runtime}", f"HIP_KERNELS={rocm.program('hip_kernels.co')}"]
    code = f"""
        if {way == WAYS[1]}:
            import block_framework_hip as gpu
            gpu.launch("other", 5)
        reports = []
        for _ in range(2):
            with gtime.record() as run:
                import block_framework_hip as gpu
                gpu.launch("work", {BATCH})
            gpu.launch("other", 2)
            reports.append(run.report())
        gpu.call("hipDeviceSynchronize")
        answer(reports)
        """
    for report in map(Report, python(rocm, code, before=["env", *variables])):
        assert report.launches() == {"work": BATCH}
        assert bracketed(report.row("work")) == BATCH
        assert report.row("work")["timed"] > 0
        assert (report["complete"], report["run"]["began_late"]) == (True, way == WAYS[1])
        assert [device["vendor"] for device in report["devices"]] == ["hip"]

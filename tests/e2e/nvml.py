"""Turns on the simulated NVML, whose controls are in tests/sim/README.md."""

from harness import await_value


def with_nvml(gtime, **controls):
    """The variables for a run with NVML: the real one with --gpu."""
    if gtime.on_gpu:
        return {}
    variables = {f"NVML_SIM_{name.upper()}": value for name, value in controls.items()}
    return {"LD_LIBRARY_PATH": f"{gtime.build}/sim:{gtime.build}/sim/nvml", **variables}


def metrics_of(report):
    return report["devices"][0]["metrics"] if report["devices"] else None


def await_polls(gtime, polls):
    """The metrics of a live run's first GPU, once it has been polled so often."""
    await_value(lambda: gtime.files("*.gtime-metrics"))
    return await_value(
        lambda: metrics_of(gtime.report()), lambda got: got and got["polls"] >= polls
    )

"""The Python package of each installation, and a notebook in a real Jupyter kernel."""

import contextlib
import html
import json
import shutil
import sys
import sysconfig

import pytest
from installations import PIP, ROOT, TIMEOUT_S, environment, only, output_of

BLOCK = """
import gtime
with gtime.record() as run:
    import block_framework as gpu
    gpu.launch("work", 9)
print(gtime.__file__, run.report()["launches"])
"""


@pytest.fixture
def folder(tmp_path):
    shutil.copy(ROOT / "tests/e2e/block_framework.py", tmp_path)
    return tmp_path


def assert_records_a_block(python, prefix, build, folder, **variables):
    output = output_of(python, "-c", BLOCK, cwd=folder, LD_LIBRARY_PATH=build / "sim", **variables)
    file, launches = output.rsplit(maxsplit=1)
    assert (file.startswith(str(prefix)), launches) == (True, "9")


def test_the_wheel_records_a_block_with_no_other_package(install, build, folder):
    prefix = install("wheel")
    assert_records_a_block(prefix / "bin/python", prefix, build, folder)
    site = only(prefix, "lib/python*/site-packages")
    assert (site / "gtime/py.typed").exists()
    assert "Requires-Dist" not in only(site, "gtime-*.dist-info/METADATA").read_text()


@pytest.mark.parametrize("way", ["build", "tarball", "deb"])
def test_the_other_installations_have_it_too(way, install, build, folder):
    prefix = install(way)
    path = prefix / "lib/python3/dist-packages"
    assert_records_a_block(sys.executable, prefix, build, folder, PYTHONPATH=path)


def test_it_works_from_a_target_folder(packages, build, folder):
    target = folder / "target"
    output_of(*PIP, "install", "--no-index", "--target", target, only(packages, "*.whl"))
    assert_records_a_block(sys.executable, target, build, folder, PYTHONPATH=target)


@contextlib.contextmanager
def jupyter_kernel(python, folder, **variables):
    """Gives what runs a cell, and returns its status and its outputs."""
    from jupyter_client.kernelspec import KernelSpecManager
    from jupyter_client.manager import KernelManager

    command = [str(python), "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    (folder / "kernels/wheel").mkdir(parents=True)
    (folder / "kernels/wheel/kernel.json").write_text(json.dumps({"argv": command}))
    specs = KernelSpecManager(kernel_dirs=[str(folder / "kernels")])
    manager = KernelManager(kernel_name="wheel", kernel_spec_manager=specs)
    # The tests' own packages supply the kernel and pandas.
    variables |= {"PYTHONPATH": sysconfig.get_path("purelib"), "IPYTHONDIR": folder / "ipython"}
    manager.start_kernel(cwd=folder, env=environment(**variables))
    client = manager.client()

    def run_cell(code):
        messages = []
        reply = client.execute_interactive(
            code, timeout=TIMEOUT_S, output_hook=messages.append, stop_on_error=False
        )
        contents = [message["content"] for message in messages]
        return reply["content"]["status"], [c for c in contents if {"data", "text", "ename"} & {*c}]

    try:
        client.start_channels()
        client.wait_for_ready(TIMEOUT_S)
        yield run_cell
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def test_a_notebook_times_its_cells(install, build, folder):
    python = install("wheel") / "bin/python"
    with jupyter_kernel(python, folder, LD_LIBRARY_PATH=build / "sim") as run_cell:
        assert run_cell("import block_framework as gpu\ngpu.launch('before', 3)") == ("ok", [])
        assert run_cell("%load_ext gtime") == ("ok", [])

        status, (value, shown) = run_cell("%%gtime run --by shape\ngpu.launch('in_cell', 9)\n6 * 7")
        assert (status, value["data"]["text/plain"]) == ("ok", "42")
        assert "in_cell" in shown["data"]["text/plain"]
        assert "before" not in shown["data"]["text/plain"].split()
        page = html.unescape(shown["data"]["text/html"].split('srcdoc="')[1].split('"')[0])
        assert page.lower().startswith("<!doctype html") and "in_cell" in page

        _, (table,) = run_cell("run.to_pandas()[['name', 'launches']].values.tolist()")
        assert table["data"]["text/plain"] == "[['in_cell', 9]]"

        status, outputs = run_cell("%%gtime\ngpu.launch('failing', 2)\n1 / 0")
        assert (status, outputs[0]["ename"]) == ("error", "ZeroDivisionError")
        assert "failing" in outputs[1]["data"]["text/plain"]

        status, outputs = run_cell("%%gtime --max-overhead lots\nprint('it ran')")
        assert status == "error"
        assert "--max-overhead" in str(outputs) and "it ran" not in str(outputs)

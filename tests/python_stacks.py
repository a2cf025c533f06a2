"""Checks the Python frames that gtime reads against those that the interpreter itself reports.

Run it with the interpreter in question, after giving that a row in
interposer/stacks/python_layout.cpp. It needs g++ and fmt, and no build of gtime.
"""

import asyncio
import ctypes
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from types import FrameType

ROOT = Path(__file__).resolve().parent.parent
PROBE = r"""
#include <thread>
#include "stacks/thread_stacks.hpp"
using namespace gtime;

// The state, and then a line for each frame.
extern "C" const char* describe() {
  static StackTable table(std::chrono::hours(1));
  static std::mutex mutex;
  static std::vector<PythonFrame> frames;
  static std::vector<CallStack> stacks;
  thread_local ThreadStacks own(table);
  thread_local std::string text;
  const uint32_t id = own.identify();
  const std::lock_guard lock(mutex);
  const StackTable::NewDefinitions added = table.take_new_definitions();
  frames.insert(frames.end(), added.python_frames.begin(), added.python_frames.end());
  stacks.insert(stacks.end(), added.stacks.begin(), added.stacks.end());
  const CallStack& stack = stacks.at(id - 1);
  text = stack.python_state == PythonState::read ? "read" : "not read";
  for (const uint32_t frame_id : stack.python) {
    const PythonFrame& frame = frames.at(frame_id - 1);
    text += "\n" + frame.file + ":" + std::to_string(frame.line) + " " + frame.function;
  }
  // As the sampler reads them. It drops a stack with a frame that has no line, or a name that is
  // of another type than the rest.
  if (const PythonStack* python = own.python(); python && !stack.python.empty()) {
    thread_local CopiedMemory memory;
    std::string copied = "read";
    try {
      for (const PythonFrame& frame : python->frames_of(python->thread_state(), memory))
        copied += "\n" + frame.file + ":" + std::to_string(frame.line) + " " + frame.function;
    } catch (const BadMemory&) {
      if (text.find(":0 ") != text.npos || text.find("subclass.py") != text.npos) copied = text;
    }
    if (copied != text) text += "\nbut from outside: " + copied;
  }
  return text.c_str();
}

extern "C" bool native_thread_has_no_frames() {
  std::string text;
  std::thread([&] { text = describe(); }).join();
  return text == "read";
}
"""
MOST_FRAMES = 128


def build_probe(folder: Path) -> Path:
    library = folder / "probe.so"
    flags = ["-std=c++20", "-O2", "-shared", "-fPIC", "-static-libstdc++", "-static-libgcc"]
    flags.append("-DFMT_HEADER_ONLY")
    includes = [f"-I{ROOT / 'interposer'}", f"-I{ROOT / 'src'}"]
    folders = [ROOT / "interposer/objects", ROOT / "interposer/stacks"]
    sources = [source for each in folders for source in sorted(each.glob("*.cpp"))]
    sources += [ROOT / f"interposer/base/{name}.cpp" for name in ("file_thread", "threads")]
    sources.append(ROOT / "src/os/descriptors.cpp")
    text = "".join(f'#include "{source}"\n' for source in sources) + PROBE
    command = ["g++", *flags, *includes, "-xc++", "-", "-o", str(library)]
    subprocess.run(command, input=text, text=True, check=True)
    return library


def own_frames() -> list[str]:
    lines = []
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        function = getattr(frame.f_code, "co_qualname", frame.f_code.co_name)
        lines.append(f"{frame.f_code.co_filename}:{frame.f_lineno or 0} {function}")
        frame = frame.f_back
    return lines[:MOST_FRAMES]


def run_cases(check: Callable[[], None]) -> None:
    def recurse(depth: int) -> None:
        return recurse(depth - 1) if depth else check()

    def generator() -> Iterator[None]:
        yield check()
        try:
            yield check()
        finally:
            check()

    def delegate() -> Iterator[None]:
        yield from generator()

    async def coroutine(depth: int) -> None:
        await (coroutine(depth - 1) if depth else asyncio.sleep(0))
        check()

    class Launcher:
        def __init__(self) -> None:
            check()

        def __del__(self) -> None:
            check()

    class Name(str):
        pass

    def run(source: str, file: str) -> None:
        exec(compile(source, file, "exec"), {"check": check})

    # Often enough for the interpreter to specialize the calls.
    for _ in range(100):
        recurse(3)
        recurse(200)
        list(delegate())
        next(delegate())
        Launcher()
        sorted([1, 2], key=lambda item: (check(), item))
    asyncio.run(coroutine(3))
    for file in ["café.py", "模型.py", "\U00020000.py", Name("subclass.py")]:
        run("def größe():\n  check()\ngröße()", file)
    # Each of these is freed before the next, which tends to get its address.
    for number in range(50):
        loop = "for _ in range(20):\n" + "\n" * (number % 5 * 40) + "  check()"
        run(loop, f"<generated {number // 5}>")
        run(f"def f{number}():\n  check()\nf{number}()", "<string>")


def check_library(library: ctypes.CDLL) -> int:
    library.describe.restype = ctypes.c_char_p
    library.native_thread_has_no_frames.restype = ctypes.c_bool
    outcomes = [library.native_thread_has_no_frames()]

    def check() -> None:
        found, expected = library.describe().decode(), "\n".join(["read", *own_frames()])
        if found != expected and all(outcomes):
            print(f"found: {found}\nexpected: {expected}")
        outcomes.append(found == expected)

    run_cases(check)
    threads = [threading.Thread(target=run_cases, args=[check]) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    print(f"{type(library).__name__}: {sum(outcomes)} of {len(outcomes)} stacks are right")
    return outcomes.count(False)


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        probe = str(build_probe(Path(folder)))
        # The first releases the GIL for a call, and the second holds it.
        failures = check_library(ctypes.CDLL(probe)) + check_library(ctypes.PyDLL(probe))
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())

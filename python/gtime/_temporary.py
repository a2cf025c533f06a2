"""The folder of a run that was given none."""

import os
import shutil
import tempfile
import weakref
from collections.abc import Mapping
from pathlib import Path


def remove_folder(folder: Path, owner: int) -> None:
    # Not when a forked child ends.
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)


class TemporaryFolder:
    """Goes with this object. So a pickle, as from a worker process, holds the files themselves."""

    def __init__(self, files: Mapping[str, bytes] | None = None) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="gtime-"))
        self.remove = weakref.finalize(self, remove_folder, self.path, os.getpid())
        for name, content in (files or {}).items():
            (self.path / name).write_bytes(content)

    def __reduce__(self) -> tuple[type, tuple[dict[str, bytes]]]:
        return TemporaryFolder, ({file.name: file.read_bytes() for file in self.path.iterdir()},)

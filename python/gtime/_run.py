"""A recorded run. The command works out all that it shows."""

import html
import json
import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ._commands import Error, Option, flag_name, flags_of, output_of
from ._temporary import TemporaryFolder

if TYPE_CHECKING:
    import pandas


class Run:
    """A run's folder, `path`. The keywords of its methods are the options of `gtime report`."""

    __module__ = "gtime"

    def __init__(self, folder: Path | TemporaryFolder, view: Sequence[str] = ()) -> None:
        self._folder = folder
        self._view = list(view)

    @property
    def path(self) -> Path:
        return self._folder if isinstance(self._folder, Path) else self._folder.path

    def _output_of(self, command: str, form: str, options: dict[str, Option]) -> str:
        given = {"--" + flag_name(keyword) for keyword in options}
        view = [flag for flag in self._view if flag.partition("=")[0] not in given]
        if form == "html":
            # The page sorts and groups by itself.
            view = ["--output=-", *(f for f in view if f.startswith(("--steady", "--last")))]
        flags = [f"--format={form}", *view, *flags_of(options)]
        return output_of(command, *flags, "--", str(self.path))

    def report(self, **options: Option) -> dict[str, Any]:
        """The JSON report."""
        report: dict[str, Any] = json.loads(self._output_of("report", "json", options))
        return report

    def summary(self, **options: Option) -> str:
        """What gtime-run prints."""
        return self._output_of("report", "table", options).rstrip("\n")

    def html(self, **options: Option) -> str:
        """The page, which opens offline."""
        return self._output_of("export", "html", options)

    def to_pandas(self, **options: Option) -> "pandas.DataFrame":
        """The report's kernels, a row each. It needs pandas."""
        import pandas

        return pandas.json_normalize(self.report(**options)["kernels"])

    def save(self, path: str | os.PathLike[str]) -> "Run":
        """Copies the run to a new folder, and gives that one."""
        return Run(Path(shutil.copytree(self.path, path)).absolute(), self._view)

    def __str__(self) -> str:
        return self.summary()

    def __repr__(self) -> str:
        return f"gtime.load({str(self.path)!r})"

    def _repr_mimebundle_(self, **_wanted: object) -> dict[str, str]:
        return {"text/plain": self.summary()}

    def _repr_html_(self) -> str:
        # In a frame, so that neither page's styles and scripts reach the other.
        return (
            f'<iframe title="gtime" sandbox="allow-scripts" srcdoc="{html.escape(self.html())}"'
            ' style="width: 100%; height: 720px; border: 0; resize: vertical"></iframe>'
        )


def load(path: str | os.PathLike[str]) -> Run:
    """Opens the run in a folder, whatever recorded it."""
    folder = Path(path).expanduser().absolute()
    if not any(folder.glob("gtime.run")) and not any(folder.glob("*.gtime-totals")):
        raise Error(f"{folder} holds no run" if folder.exists() else f"{folder} does not exist")
    return Run(folder)

"""Executing one notebook with papermill. Its outputs replace earlier ones only when it has succeeded."""

import re
import sys
import time
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from threading import Event
from typing import Any

import nbformat
import papermill
import zmq
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from jupyter_core.utils import ensure_event_loop
from nbclient.exceptions import DeadKernelError
from papermill.engines import NBClientEngine
from papermill.execute import raise_for_execution_errors

from mmlib.cli import outputs
from mmlib.cli.notebooks import drop_progress
from mmlib.core.store import replacing


class _OwnKernel(AsyncKernelManager):
    """Starts ``python3`` from the running environment, whatever other kernels the user has installed."""

    def __init__(self, **options: Any) -> None:
        super().__init__(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **options)
        self.transport_encryption = "auto" if zmq.has("curve") else "disabled"

    async def shutdown_kernel(self, now: bool = False, restart: bool = False) -> None:  # type: ignore[override]
        """The usual shutdown starts with an interrupt, which can make idle workers print a traceback."""
        await self.request_shutdown()
        await self.finish_shutdown()


def _failure(notebook: nbformat.NotebookNode, error: Exception) -> str:
    """Which code cell failed, counted as in the committed notebook, and why."""
    cells = [c for c in notebook.cells if c.cell_type == "code" and "injected-parameters" not in c.metadata.tags]
    number, cell = [(n, c) for n, c in enumerate(cells, 1) if n == 1 or c.metadata.papermill.start_time][-1]
    cause = "the kernel died, perhaps for lack of memory"
    if isinstance(error, papermill.PapermillExecutionError):
        cause = re.sub(r"^(Data|Parameter)Error: ", "", f"{error.ename}: {error.evalue}")
    return f"cell {number} ({cell.source.partition(chr(10))[0][:60]}): {cause}"


def execute(path: Path, parameters: Mapping[str, Any], out: Path, bar: bool, stopping: Event) -> bool:
    """Run a notebook into ``out``, report on standard error, and say whether it succeeded.

    Once ``stopping`` is set, a failure is the interrupt's doing, and leaves no trace.
    """
    started, folder = time.monotonic(), outputs.home(path, out)
    failed = folder / f"{path.stem}.failed.ipynb"
    # papermill would leave this thread's event loop open, and Python would complain of it on exit.
    with outputs.drafting(out) as draft, closing(ensure_event_loop()):
        escaped = str(path).replace("{", "{{").replace("}", "}}")  # papermill takes a path for a format string
        notebook = papermill.execute_notebook(
            escaped,
            None,
            {**parameters, "out": str(draft)},
            prepare_only=True,
            kernel_name="python3",
            language="python",
        )
        try:
            NBClientEngine.execute_notebook(  # in place, so the cells that ran are at hand even if the kernel dies
                notebook,
                "python3",
                kernel_manager_class=_OwnKernel,
                resources={"metadata": {"path": str(path.parent)}},  # the kernel's working folder, as in JupyterLab
                progress_bar={"desc": path.stem, "leave": False} if bar else False,
                stderr_file=sys.stderr if bar else None,
            )
            raise_for_execution_errors(notebook, None)
        except (papermill.PapermillExecutionError, DeadKernelError) as error:
            if not stopping.is_set():
                with replacing(failed) as file:
                    nbformat.write(notebook, file)
                print(f"{path.stem} failed in {_failure(notebook, error)}\n  See {failed}", file=sys.stderr)
            return False
        drop_progress(notebook)
        nbformat.write(notebook, draft / f"{path.stem}.ipynb")
        outputs.deliver(draft, folder)
    outputs.drop_page(folder / f"{path.stem}.html", out)
    failed.unlink(missing_ok=True)
    print(f"{path.stem}: done in {time.monotonic() - started:.0f} s", file=sys.stderr)
    return True

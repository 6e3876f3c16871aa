"""A process runner that keeps its model loaded, so that a notebook pays for the start only once."""

import json
import os
import select
import subprocess
import weakref
from contextlib import ExitStack
from pathlib import Path

from harness.models.runners.job import Job, RunError
from harness.models.runners.process import ProcessRunner
from harness.models.runners.watchdog import supervise
from harness.models.submission import Submission
from harness.support import resources
from harness.support.leases import lease


class ResidentRunner(ProcessRunner):
    """Runs every job in one local process, which ends with this runner or with the harness.

    All its jobs must have the same device and pixels per degree, since the model is made only once.
    """

    def __init__(self, submission: Submission, python: Path | None = None) -> None:
        super().__init__(submission, python)
        self._process: subprocess.Popen[bytes] | None = None
        self._cleanup = ExitStack()
        weakref.finalize(self, self._cleanup.close)

    def run(self, job: Job) -> None:
        """Hand the job to the model's process, which is started if need be, and wait for it."""
        if self._process is None or self._process.poll() is not None:
            self._cleanup.close()
            self._process = self._start(job)
        process = self._process
        requests, replies = process.stdin, process.stdout
        assert requests is not None
        assert replies is not None

        def exit_code() -> int | None:
            has_replied, _, _ = select.select([replies], [], [], 0)
            if not has_replied:
                return None
            return 0 if replies.readline() else process.wait() or 1

        paths = [str(path.absolute()) for path in (job.images, job.output, job.log)]
        try:
            requests.write(json.dumps(paths).encode() + b"\n")
            status = supervise(job, exit_code)
        except BaseException:
            # The reply to an interrupted job would be taken for that of the next one.
            self._cleanup.close()
            raise
        if status != 0:
            raise RunError(f"The model exited with status {status}.")

    def _start(self, job: Job) -> "subprocess.Popen[bytes]":
        folder = self._cleanup.enter_context(lease(resources.cache("scratch")))
        self.copy_code(folder, job)
        with job.log.open("ab") as log:
            # In a session of its own, it outlives a Ctrl-C that a notebook's user means for a cell.
            process = subprocess.Popen(
                [str(self.python), "-u", "-P", resources.DOCKER / "resident.py"],
                bufsize=0,
                cwd=folder,
                env=os.environ | job.environment(str(job.assets)),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                start_new_session=True,
            )
        self._cleanup.enter_context(process)
        self._cleanup.callback(process.kill)
        return process

"""A worker's handle on its training process."""

import os
import signal
import socket
import struct
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from leadtime.settings import Settings
from leadtime.worker.channel import Channel, Json, Message
from leadtime.worker.fork_server import EXIT_CODE
from leadtime_models.errors import TrainingError

CHECK_SECONDS = 0.1
# By default OpenMP's idle threads spin for milliseconds. On a busy machine they then hold the very core
# that the thread they wait for needs.
_BRIEF_SPINS = {"GOMP_SPINCOUNT": "2000", "KMP_BLOCKTIME": "0"}


class Crashed(Exception):
    """The training process died or ran out of memory. Another attempt may succeed."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class Trainer:
    """Runs one call at a time, in a process that stays warm between jobs."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._channel: Channel | None = None
        self._start_fork_server()
        self._connect()

    def call(
        self, request: Json, on_note: Callable[[str, Message], None], check: Callable[[], None]
    ) -> Message:
        """The answer to a request. `check` is called often, and raises to have the process killed."""
        try:
            topic, message = self._exchange(request, on_note, check)
        except (EOFError, OSError):
            raise _describe_death(self._kill()) from None
        except BaseException:
            self._kill()
            raise
        if topic == "failure":
            raise TrainingError(message.data["code"], message.data["message"])
        if topic == "out_of_memory":
            self._kill()
            raise Crashed("out_of_memory", "The training process ran out of memory")
        return message

    def release_memory(self) -> None:
        """Free the last job's memory, and have a process ready for the next."""
        try:
            self._connect().send("release_memory", Message())
        except OSError:
            self._kill()

    def close(self) -> None:
        self._control.close()
        with suppress(subprocess.TimeoutExpired):
            self._fork_server.wait(0.5)
        self._fork_server.kill()  # it is still importing, so it has no child to end

    def _exchange(
        self, request: Json, on_note: Callable[[str, Message], None], check: Callable[[], None]
    ) -> tuple[str, Message]:
        if self._channel is not None and self._channel.has_message(0):
            self._kill()  # an idle process says nothing, so it has died, and not by this job's fault
        channel = self._connect()
        channel.send("call", Message(request))
        while True:
            check()
            if channel.has_message(CHECK_SECONDS):
                topic, message = channel.receive()
                if topic not in ("stage", "epoch", "output"):
                    return topic, message
                on_note(topic, message)

    def _start_fork_server(self) -> None:
        threads = str(self._settings.train_threads)
        pools = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), threads)
        self._control, far = socket.socketpair()
        with far:
            command = [sys.executable, "-P", "-m", "leadtime.worker.fork_server"]
            self._fork_server = subprocess.Popen(
                command, stdin=far.fileno(), env=_BRIEF_SPINS | os.environ | pools | _one_openmp()
            )

    def _connect(self) -> Channel:
        if self._channel is None:
            if self._fork_server.poll() is not None:
                self._control.close()
                self._start_fork_server()
            self._channel = Channel.offer(self._control)
            self._channel.send(
                "settings", Message({"json": self._settings.model_dump_json(exclude={"admin_key"})})
            )
        return self._channel

    def _kill(self) -> int:
        """End the training process, and give its exit code."""
        channel, self._channel = self._channel, None
        try:
            self._control.sendall(b"-")
            return int(EXIT_CODE.unpack(self._control.recv(EXIT_CODE.size, socket.MSG_WAITALL))[0])
        except (OSError, struct.error):
            self._fork_server.kill()
            return self._fork_server.wait()
        finally:
            if channel is not None:
                channel.close()


def _one_openmp() -> dict[str, str]:
    """On macOS torch brings a libomp and LightGBM loads Homebrew's, and the two crash in one process
    (pytorch#191933, LightGBM#6595). The loader looks here first, so both get torch's."""
    torch = find_spec("torch")
    if sys.platform != "darwin" or not torch or not torch.origin:
        return {}
    folders = [str(Path(torch.origin).with_name("lib")), os.environ.get("DYLD_LIBRARY_PATH")]
    return {"DYLD_LIBRARY_PATH": os.pathsep.join(filter(None, folders))}


def _describe_death(exit_code: int) -> Crashed:
    if exit_code == -signal.SIGKILL:
        return Crashed("crashed", "The training process was killed, as happens when memory runs out")
    if exit_code < 0:
        return Crashed("crashed", f"The training process died of {signal.Signals(-exit_code).name}")
    return Crashed("crashed", f"The training process ended with exit code {exit_code}")

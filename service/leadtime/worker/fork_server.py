"""Imports torch once, then forks a training process whenever its worker needs one.

So a process killed by a cancel or a crash is replaced in milliseconds, with no seconds of importing.
Standard input is a socket to the worker. A descriptor on it asks for a process; the next byte, or the
worker's death, kills that process, and the answer is its exit code.
"""

import gc
import os
import signal
import socket
import struct
import sys
import traceback
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from leadtime.worker.channel import Channel

EXIT_CODE = struct.Struct("i")
NICENESS = 5


def main() -> None:
    # A signal sent to the whole process group is the worker's to handle: it hands the job back.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    os.nice(NICENESS)  # before the imports, which would otherwise slow the API's start
    gc.disable()  # imports leave little garbage, and looking for it takes a sixth of their time
    from leadtime.worker import training_process

    training_process.preload()
    gc.freeze()  # or each child's collector would copy every inherited page
    gc.enable()
    control = socket.socket(fileno=sys.stdin.fileno())
    with suppress(ConnectionError):
        while descriptors := socket.recv_fds(control, 1, 1)[1]:
            if (child := os.fork()) == 0:
                control.close()
                _serve(Channel(descriptors[0]))
            os.close(descriptors[0])
            try:
                control.recv(1)
            finally:
                os.kill(child, signal.SIGKILL)
                _, status = os.waitpid(child, 0)
            control.sendall(EXIT_CODE.pack(os.waitstatus_to_exitcode(status)))


def _serve(channel: Channel) -> NoReturn:
    from leadtime.worker import training_process

    try:
        with suppress(OSError):  # Linux only: when memory runs out, take this process and not the API
            Path("/proc/self/oom_score_adj").write_text("1000")
        training_process.serve(channel)
    except (EOFError, ConnectionError):
        pass
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


if __name__ == "__main__":
    main()
    os._exit(0)  # unloading torch takes a second, and there is nothing to save

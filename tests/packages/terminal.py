"""Runs a program on a terminal of its own."""

import contextlib
import os
import pty
import select
import subprocess

from installations import TIMEOUT_S, environment


class Terminal:
    def __init__(self, command, cwd, **variables):
        self.keyboard, device = pty.openpty()
        self.process = subprocess.Popen(
            ["setsid", "--ctty", *command],
            cwd=cwd,
            env=environment(**variables),
            stdin=device,
            stdout=device,
            stderr=device,
        )
        os.close(device)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self.keyboard)

    def type(self, keys):
        os.write(self.keyboard, keys.encode())

    def read_until(self, text):
        shown = b""
        while text.encode() not in shown:
            piece = b""
            if select.select([self.keyboard], [], [], TIMEOUT_S)[0]:
                # Reading fails once the program has ended.
                with contextlib.suppress(OSError):
                    piece = os.read(self.keyboard, 65536)
            assert piece, f"{text!r} is not in {shown!r}"
            shown += piece
        return shown.decode(errors="replace")

"""However a check is stopped, no host is left."""

import ctypes
import os
import signal
import subprocess
import sys
import time
import unittest
from collections.abc import Callable
from pathlib import Path

from support import PROGRAM, TRUSTING, edited, new_folder, run

CTRL_C_EVENT = 0
# The host is stuck, so it cannot end by itself when its input closes. It has started a process too.
GETS_STUCK = """export function apply(ctx) {
  const { spawn } = process.getBuiltinModule('node:child_process')
  spawn('C:/node/node.exe', ['-e', 'setTimeout(() => {}, 300000)'], { detached: true, stdio: 'ignore' })
  writeFileSync(join(process.env.TMP, 'stuck'), '')
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 300000)"""


def hosts() -> list[str]:
    return [line for line in run(0, "tasklist").splitlines() if line.startswith(("deepseek", "node"))]


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 180
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"still running: {hosts()}")
        time.sleep(0.2)


def start_stuck_check(scratch: Path) -> subprocess.Popen[bytes]:
    plugin = edited("textual-guard", "export function apply(ctx) {", GETS_STUCK)
    check = subprocess.Popen([PROGRAM, "check", plugin, *TRUSTING, "--jobs", "1"], env=os.environ | {"TMP": str(scratch)})
    wait_until(lambda: list(scratch.glob("*/host-*/shared/tmp/stuck")) and len(hosts()) == 2)
    return check


def press_ctrl_c(scratch: Path) -> int:
    """Ctrl-C reaches a whole console, so this runs in a process with a console of its own."""
    check = start_stuck_check(scratch)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    ctypes.windll.kernel32.GenerateConsoleCtrlEvent(CTRL_C_EVENT, 0)
    return check.wait(60)


class Stopping(unittest.TestCase):
    def test_ctrl_c(self) -> None:
        scratch = new_folder()
        printed = run(2, sys.executable, __file__, scratch, creationflags=subprocess.CREATE_NO_WINDOW)
        self.assertIn("interrupted", printed)
        self.assertEqual(hosts(), [])
        self.assertEqual(list(scratch.iterdir()), [])

    def test_being_killed(self) -> None:
        check = start_stuck_check(new_folder())
        check.kill()
        check.wait()
        wait_until(lambda: not hosts())


if __name__ == "__main__":
    sys.exit(press_ctrl_c(Path(sys.argv[1])))

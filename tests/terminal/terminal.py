"""A real terminal, in a private tmux server, with a private home for the editor in it."""

import os
import subprocess
import tempfile
import time
import unittest
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

ROOT = Path(__file__).resolve().parents[2]
# Only a failing test waits this long.
PATIENCE_SECONDS = 300

T = TypeVar("T")


class Terminal:
    def __init__(self, test: unittest.TestCase) -> None:
        folder = tempfile.TemporaryDirectory(prefix="anchor-ls-", ignore_cleanup_errors=True)
        self.test = test
        self.home = Path(test.enterContext(folder)).resolve()
        self.server = self.home / "bin/anchor-ls"
        self.server.parent.mkdir()
        self.server.symlink_to(Path(os.environ["ANCHOR_LS_BIN"]).resolve())
        self.env = {
            **os.environ,
            "PATH": f"{self.server.parent}:{os.environ['PATH']}",
            "ANCHOR_LS_CONFIG": str(self.write("anchor-ls.toml", "")),
            "COLORTERM": "truecolor",
            "LC_ALL": "C.UTF-8",
        }
        for kind in ("CONFIG", "CACHE", "DATA", "STATE"):
            self.env[f"XDG_{kind}_HOME"] = str(self.home / kind.lower())

    def write(self, name: str, text: str) -> Path:
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
        return path

    def remove_models(self) -> None:
        del self.env["ANCHOR_LS_MODEL"]
        self.env["HF_HOME"] = self.env["HF_HUB_CACHE"] = str(self.home / "hub")

    def run(self, *command: str) -> str:
        return subprocess.check_output(
            command,
            cwd=self.home,
            env=self.env,
            stdin=subprocess.DEVNULL,
            encoding="utf-8",
            timeout=PATIENCE_SECONDS,
        )

    def tmux(self, *arguments: str) -> str:
        return self.run("tmux", "-u", "-f", os.devnull, "-S", str(self.home / "tmux"), *arguments)

    def start(self, *command: str) -> None:
        self.tmux("new-session", "-d", "-x", "120", "-y", "40", *command)
        self.test.addCleanup(self.tmux, "kill-server")

    def screen(self, colours: bool = False) -> str:
        return self.tmux("capture-pane", "-pe" if colours else "-p")

    def wait(self, what: str, condition: Callable[[], T | None]) -> T:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (result := condition()):
            if time.monotonic() > deadline:
                self.test.fail(f"gave up waiting for {what}; the screen is:\n{self.screen()}")
            time.sleep(0.2)
        return result

    def see(self, text: str) -> None:
        self.wait(repr(text), lambda: text in self.screen())

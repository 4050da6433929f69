"""Neovim in a terminal, driven through its socket."""

import json
import re
from typing import Any

from terminal import ROOT, Terminal

PLUGIN = ROOT / "editors/nvim"
# The set-up that docs/neovim.md gives.
ENABLE = f"""
vim.opt.runtimepath:append([[{PLUGIN}]])
vim.lsp.enable('anchor_ls')
"""


class Neovim(Terminal):
    def launch(self, name: str, init: str = ENABLE) -> None:
        probe = f"probe = dofile([[{PLUGIN}/test/probe.lua]])\n"
        self.write("config/nvim/init.lua", probe + init)
        self.start("nvim", "--listen", str(self.home / "socket"), name)
        self.wait("Neovim to start", (self.home / "socket").exists)

    def open(self, text: str, init: str = ENABLE) -> None:
        self.launch(self.write("example.py", text).name, init)
        self.attached("anchor_ls")

    def attached(self, server: str) -> None:
        self.until(f"#vim.lsp.get_clients({{ name = '{server}', bufnr = 0 }}) == 1")

    def remote(self, *arguments: str) -> str:
        return self.run("nvim", "--clean", "--headless", "--server", "./socket", *arguments)

    def keys(self, keys: str) -> None:
        self.remote("--remote-send", keys)

    def lua(self, expression: str) -> Any:
        """Evaluated once every key sent so far has been handled."""
        code = f"vim.json.encode({{ value = {expression} }})".replace("'", "''")
        return dict(json.loads(self.remote("--remote-expr", f"luaeval('{code}')"))).get("value")

    def until(self, expression: str) -> Any:
        return self.wait(expression, lambda: self.lua(expression))

    def text(self) -> str:
        return "\n".join(self.lua("vim.fn.getline(1, '$')")) + "\n"

    def ghost(self) -> str:
        return str(self.lua("probe.ghost()"))

    def suggestion(self) -> str:
        """Waits for a whole suggestion."""
        return str(self.until("not probe.busy() and probe.ghost()"))

    def command(self, keys: str) -> None:
        """Types keys that send a request, and waits for its answer."""
        self.keys(keys)
        self.until("not probe.busy()")

    def highlights(self, namespace: str = "anchors") -> dict[str, str]:
        return dict(self.lua(f"probe.highlights('anchor_ls.{namespace}')"))

    def see_anchors(self, expected: dict[str, str]) -> None:
        self.wait(f"the anchors {expected}", lambda: self.highlights() == expected)

    def choose(self, title: str) -> None:
        """Picks from the numbered list of code actions."""
        pattern = rf"(\d+): .*{re.escape(title)}"
        item = self.wait(f"the action {title!r}", lambda: re.search(pattern, self.screen()))
        self.keys(f"{item[1]}<CR>")

"""Helix in a terminal, driven by keys and read from its screen."""

import json
import re
from typing import Any

from terminal import ROOT, Terminal

CONFIGURATION = ROOT / "editors/helix"
# With a border, a menu's items can be told from the text around them.
BORDERS = '\n[editor]\npopup-border = "all"\n'
EXECUTE = "workspace/executeCommand"
LIST_ACTIONS = "textDocument/codeAction"


class Helix(Terminal):
    def configure(self, settings: str = "") -> None:
        languages = (CONFIGURATION / "languages.toml").read_text()
        settings = f"\n[language-server.anchor-ls.config.anchorLs]\n{settings}\n"
        self.write("config/helix/languages.toml", languages + settings)
        self.write(
            "config/helix/config.toml", (CONFIGURATION / "config.toml").read_text() + BORDERS
        )

    def open(self, text: str, settings: str = "") -> None:
        self.configure(settings)
        self.file = self.write("example.py", text)
        self.log = self.write("helix.log", "")
        self.start("hx", "-v", "--log", str(self.log), self.file.name)
        self.wait("the server", lambda: self.sent("textDocument/didOpen"))

    def messages(self, arrow: str) -> list[dict[str, Any]]:
        """From Helix's log, as the screen does not say when a server starts or a command ends."""
        log = self.log.read_text(errors="replace")
        return [json.loads(line) for line in re.findall(rf"anchor-ls {arrow} (\{{.*)\n", log)]

    def sent(self, method: str) -> list[dict[str, Any]]:
        return [message for message in self.messages("->") if message.get("method") == method]

    def servers(self, language: str) -> list[str]:
        report = re.sub(r"\x1b\[[0-9;]*m", "", self.run("hx", "--health", language))
        return re.findall(r"^  . ([\w-]+):", report.split("debug adapter")[0], re.MULTILINE)

    def keys(self, text: str) -> None:
        self.tmux("send-keys", "-l", "--", text)

    def escape(self) -> None:
        """Waits, because a key right behind Escape would be read as Alt and that key."""
        self.wait("something to leave", lambda: "INS" in self.screen() or self.menu())
        self.tmux("send-keys", "Escape")
        self.wait("Normal mode", lambda: "NOR" in self.screen() and not self.menu())

    def select(self, text: str) -> None:
        self.keys(f"gg/{text}\r")

    def menu(self) -> list[str]:
        return [item.strip() for item in re.findall(r"│([^│\n]*)│", self.screen())]

    def request(self, method: str, keys: str) -> None:
        count = len(self.sent(method))
        self.keys(keys)
        self.wait(method, lambda: len(self.sent(method)) > count)

    def answer(self, method: str = EXECUTE) -> dict[str, Any]:
        """Waits for the answer to the latest such request."""
        request = self.sent(method)[-1]["id"]

        def answers() -> list[dict[str, Any]]:
            return [it for it in self.messages("<-") if "method" not in it and it["id"] == request]

        return self.wait(f"the answer to {method}", answers)[0]

    def actions(self) -> list[str]:
        self.request(LIST_ACTIONS, " a")
        titles = {action["title"] for action in self.answer(LIST_ACTIONS)["result"]}
        self.wait(f"a menu of {titles}", lambda: titles <= set(self.menu()))
        return self.menu()

    def begin(self, title: str) -> None:
        actions = self.actions()
        self.test.assertIn(title, "\n".join(actions))
        index = next(i for i, action in enumerate(actions) if title in action)
        self.request(EXECUTE, "\t" * index + "\r")
        self.wait("the menu to close", lambda: not self.menu())

    def finish(self) -> None:
        self.test.assertNotIn("error", self.answer())

    def act(self, title: str) -> None:
        self.begin(title)
        self.finish()

    def edit_by(self, title: str) -> str:
        """Runs an action, and returns the text that it leaves."""
        self.act(title)
        return self.text()

    def text(self) -> str:
        self.file.unlink()
        self.keys(":write!\r")
        self.wait("the save", lambda: self.file.exists() and "[+]" not in self.screen())
        return self.file.read_text()

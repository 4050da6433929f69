"""Helix in a terminal, driven by keys and read from its screen."""

import re

from terminal import ROOT, Terminal

CONFIGURATION = ROOT / "editors/helix"
# With a border, a menu's items can be told from the text around them.
BORDERS = '\n[editor]\npopup-border = "all"\n'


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
        self.start("hx", self.file.name)
        self.see("NOR")

    def servers(self, language: str) -> list[str]:
        report = re.sub(r"\x1b\[[0-9;]*m", "", self.run("hx", "--health", language))
        return re.findall(r"^  . ([\w-]+):", report.split("debug adapter")[0], re.MULTILINE)

    def keys(self, text: str) -> None:
        self.tmux("send-keys", "-l", "--", text)

    def escape(self) -> None:
        """Waits, because a key right behind Escape would be read as Alt and that key."""
        self.tmux("send-keys", "Escape")
        self.wait("Normal mode", lambda: "NOR" in self.screen() and not self.menu())

    def select(self, text: str) -> None:
        self.keys(f"gg/{text}\r")

    def menu(self) -> list[str]:
        return [item.strip() for item in re.findall(r"│([^│\n]*)│", self.screen())]

    def actions(self, title: str) -> list[str]:
        """Opens the code actions until the server, which may still be starting, offers this."""

        def offered() -> list[str] | None:
            self.keys(" a")
            self.wait("an answer", lambda: self.menu() or "No " in self.screen().splitlines()[-1])
            if any(title in item for item in self.menu()):
                return self.menu()
            self.escape()
            return None

        return self.wait(f"the action {title!r}", offered)

    def act(self, title: str) -> None:
        index = next(i for i, item in enumerate(self.actions(title)) if title in item)
        self.keys("\t" * index + "\r")
        self.wait("the menu to close", lambda: not self.menu())

    def edit_by(self, title: str) -> str:
        """Runs an action that changes the buffer, and returns the new text."""
        self.text()
        self.act(title)
        self.see("[+]")
        return self.text()

    def text(self) -> str:
        self.file.unlink()
        self.keys(":write!\r")
        self.wait("the save", lambda: self.file.exists() and "[+]" not in self.screen())
        return self.file.read_text()

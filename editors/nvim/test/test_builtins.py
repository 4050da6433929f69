"""What Neovim 0.12 adds: inline completion and a plugin manager of its own."""

import shutil
import unittest

import story
from neovim import ENABLE, PLUGIN, Neovim
from story import PROMPT, WORD
from terminal import ROOT


def documented(marker: str) -> str:
    """The Lua block of docs/neovim.md that contains the marker."""
    page = (ROOT / "docs/neovim.md").read_text(encoding="utf-8")
    blocks = [rest.split("```")[0] for rest in page.split("```lua\n")[1:]]
    (block,) = [block for block in blocks if marker in block]
    return block


class Builtins(unittest.TestCase):
    def setUp(self) -> None:
        self.nvim = Neovim(self)

    def test_inline_completion_with_no_plugin(self) -> None:
        nvim = self.nvim
        nvim.open(PROMPT, documented("inline_completion.enable"))
        nvim.keys(f"/{WORD}<CR>gra")
        nvim.choose("Anchor")
        nvim.until("#vim.diagnostic.get(0) == 1")
        nvim.keys("o")
        ghost = nvim.until("probe.ghost('nvim.lsp.inline_completion'):match('.+')")
        nvim.keys("<Tab>")
        nvim.wait("the suggestion to be accepted", lambda: ghost in nvim.text())
        self.assertTrue(story.sorts_descending(nvim.text()), nvim.text())

    def test_inline_completion_does_not_double_the_plugin(self) -> None:
        nvim = self.nvim
        nvim.open(PROMPT, ENABLE + "vim.lsp.inline_completion.enable()")
        nvim.keys("Go")
        nvim.suggestion()
        self.assertEqual(nvim.lua("probe.ghost('nvim.lsp.inline_completion')"), "")

    def test_installing_with_vim_pack(self) -> None:
        nvim = self.nvim
        repository = nvim.home / "anchor-ls"
        shutil.copytree(PLUGIN, repository / "editors/nvim")
        identity = ("-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgsign=false")
        for command in (["init", "--quiet"], ["add"], ["commit", "--message", "Plugin"]):
            nvim.run("git", "-C", str(repository), *identity, *command, ".")
        init = documented("vim.pack.add").replace("/path/to/anchor-ls", str(repository))
        nvim.open(PROMPT, init.replace("} })", "} }, { confirm = false })"))
        nvim.keys(f"/{WORD}<CR>gzz")
        nvim.see_anchors({WORD: "AnchorLsAnchor"})

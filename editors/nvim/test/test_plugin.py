"""The plugin, in a real Neovim with the real server and model."""

import ast
import unittest
from itertools import pairwise

import story
from neovim import ENABLE, Neovim
from story import LONG, PROMPT, WORD, WRONG

RUFF = """
vim.lsp.config('ruff', { cmd = { 'ruff', 'server' }, filetypes = { 'python' } })
vim.lsp.enable('ruff')
"""
MANUAL = "vim.g.anchor_ls = { auto_suggest = false }"
INDENT = "    "


class Plugin(unittest.TestCase):
    def setUp(self) -> None:
        self.nvim = Neovim(self)

    def test_anchoring_refreshes_a_suggestion(self) -> None:
        nvim = self.nvim
        nvim.open("")
        nvim.keys(f"i{story.SIGNATURE}<CR>{story.DOCSTRING}<Esc>")
        # Hiding the word from the model is the sure way to have it missed.
        nvim.keys(f"?{WORD}<CR>:AnchorLs ignore<CR>")
        nvim.see_anchors({WORD: "AnchorLsIgnored"})
        nvim.keys("o")
        missed = nvim.suggestion()
        self.assertFalse(story.sorts_descending(PROMPT + INDENT + missed), missed)

        nvim.keys("<M-a>desc<CR>")
        nvim.see_anchors({})
        nvim.keys("<M-a>desc<CR>")
        nvim.see_anchors({WORD: "AnchorLsAnchor"})
        heeded = nvim.suggestion()
        nvim.see(heeded.splitlines()[0])
        self.assertEqual(nvim.text(), PROMPT + INDENT + "\n")

        nvim.keys("<Tab><Esc>")
        self.assertEqual(nvim.text(), PROMPT + INDENT + heeded + "\n")
        self.assertTrue(story.sorts_descending(nvim.text()), nvim.text())
        nvim.keys("u")
        self.assertEqual(nvim.text(), PROMPT + INDENT + "\n")
        self.assertRegex(nvim.lua("require('anchor_ls').statusline()"), "^anchor: ")

    def test_regenerating_beside_a_second_server(self) -> None:
        nvim = self.nvim
        before = "import  os\n\n\n" + WRONG
        nvim.open(before, ENABLE + RUFF)
        nvim.attached("ruff")
        nvim.keys(f"/{WORD}<CR>gzz")
        nvim.see_anchors({WORD: "AnchorLsAnchor"})
        self.assertFalse(nvim.lua("vim.bo.modified"))
        nvim.command("gZ")
        after = nvim.text()
        self.assertTrue(story.sorts_descending(after), after)
        nvim.keys("u")
        self.assertEqual(nvim.text(), before)
        nvim.keys("<C-r>")

        nvim.until("vim.iter(vim.diagnostic.get(0)):find(function(d) return d.code == 'F401' end)")
        nvim.keys(":lua vim.lsp.buf.format({ timeout_ms = 300000 })<CR>")
        nvim.see("import os")
        self.assertEqual(nvim.text().splitlines()[0], "import os")
        nvim.see_anchors({WORD: "AnchorLsAnchor"})

    def test_a_suggestion_grows_and_is_accepted_in_parts(self) -> None:
        nvim = self.nvim
        nvim.open(LONG)
        nvim.keys("Go")
        whole = nvim.suggestion()
        frames = [frame for frame in nvim.lua("probe.frames") if frame]
        self.assertGreaterEqual(len(frames), 3)
        for shorter, longer in pairwise(frames):
            self.assertTrue(longer.startswith(shorter) and longer != shorter, frames)

        first_word, first_line = whole.split()[0], whole.splitlines()[0]
        for keys, accepted in [
            (whole[0], whole[0]),
            ("<M-Right>", first_word),
            ("<M-Down>", first_line),
        ]:
            nvim.keys(keys)
            self.assertEqual(nvim.text(), LONG + INDENT + accepted + "\n")
            self.assertEqual(accepted + nvim.ghost(), whole)
        nvim.keys("<Tab><Esc>")
        self.assertEqual(nvim.text(), LONG + INDENT + whole + "\n")
        ast.parse(nvim.text())

    def test_interrupting_leaves_nothing_stale(self) -> None:
        nvim = self.nvim
        nvim.open(LONG, ENABLE + MANUAL)
        for keys, typed in [
            ("<Esc>", ""),
            ("<C-c>", ""),
            ("<C-]>", INDENT + "\n"),
            ("z", INDENT + "z\n"),
            # The Tab arrives before any event has told of the z.
            ("z<Tab>", INDENT + "z   \n"),
        ]:
            with self.subTest(keys):
                nvim.keys(f":lua probe.interruption = '{keys.replace('<', '<lt>')}'<CR>")
                nvim.keys("Go<M-Bslash>")
                nvim.until("probe.interruption == nil")
                nvim.until("probe.settled()")
                self.assertEqual(nvim.ghost(), "")
                self.assertEqual(nvim.lua("vim.fn.maparg('<C-]>', 'i')"), "")
                self.assertEqual(nvim.text(), LONG + (typed or "\n"))
                nvim.keys("<C-Bslash><C-n>u")

    def test_generated_code_is_dropped_if_the_buffer_changed(self) -> None:
        nvim = self.nvim
        # Unsent changes leave the client as the only guard.
        unsent = "vim.lsp.config('anchor_ls', { flags = { debounce_text_changes = 3600000 } })"
        nvim.open(WRONG, ENABLE + MANUAL + unsent)
        nvim.command("jgZggO# moved<Esc>")
        nvim.see("refused the edit")
        self.assertEqual(nvim.text(), "# moved\n" + WRONG)

    def test_alternatives(self) -> None:
        nvim = self.nvim
        nvim.open(story.OPEN_ENDED)
        nvim.keys("Go")
        first = nvim.suggestion()
        nvim.command("<M-]>")
        nvim.see("(2/")
        second = nvim.ghost()
        self.assertNotEqual(second, first)
        nvim.keys("<M-[>")
        self.assertEqual(nvim.ghost(), first)
        nvim.keys("<M-]><Tab><Esc>")
        self.assertEqual(nvim.text(), story.OPEN_ENDED + INDENT + second + "\n")
        ast.parse(nvim.text())

    def test_check(self) -> None:
        nvim = self.nvim
        nvim.open(story.WRONG_WITH_EXAMPLE)
        nvim.command("j:AnchorLs check<CR>")
        nvim.see("passed")
        self.assertTrue(story.sorts_descending(nvim.text()), nvim.text())

    def test_explain(self) -> None:
        nvim = self.nvim
        nvim.open(WRONG)
        nvim.command("jfS:AnchorLs explain<CR>")
        self.assertEqual(nvim.highlights("explanation").get(WORD), "AnchorLsMissed")
        nvim.keys("gra")
        nvim.choose(f'"{WORD}", which')
        nvim.see_anchors({WORD: "AnchorLsAnchor"})
        self.assertEqual(nvim.text(), WRONG)

    def test_anchors_cover_their_text_and_show_their_strength(self) -> None:
        nvim = self.nvim
        nvim.open("\ufeff# 🧭 größe: sort in descending order\r\n", ENABLE + MANUAL)
        nvim.keys("fggziw")
        nvim.see_anchors({"größe": "AnchorLsAnchor"})
        nvim.keys("fd.")
        nvim.see_anchors({"größe": "AnchorLsAnchor", WORD: "AnchorLsAnchor"})
        nvim.keys(":AnchorLs unmark-all<CR>veegz")
        phrase = "descending order"
        nvim.see_anchors({phrase: "AnchorLsAnchor"})
        for action, group in [("stronger", "AnchorLsStrong"), ("reverse", "AnchorLsReversed")]:
            nvim.keys(f":AnchorLs {action}<CR>")
            nvim.see_anchors({phrase: group})
        nvim.command("ggO# é<Esc>j$:AnchorLs pin<CR>")
        self.assertIn(f'in <anchor strength="-1">{phrase}</anchor>\n', nvim.text())

    def test_the_users_keys_are_kept(self) -> None:
        nvim = self.nvim
        maps = """
            vim.keymap.set('n', 'gZ', 'ggI#<Esc>')
            vim.keymap.set('i', '<C-l>', '<Plug>(anchor-ls-accept-word)')
        """
        nvim.open(PROMPT, ENABLE + MANUAL + maps)
        nvim.keys(":inoremap <lt>buffer> <lt>Tab> mine<CR>Go<M-Bslash>")
        word = nvim.suggestion().split()[0]
        self.assertEqual(nvim.lua("vim.fn.maparg('<M-Right>', 'i')"), "")
        nvim.keys("<C-l><C-]><Tab><Esc>gZ")
        self.assertEqual(nvim.text(), f"#{PROMPT}{INDENT}{word}mine\n")

    def test_a_missing_server_names_the_remedy(self) -> None:
        nvim = self.nvim
        nvim.launch("example.py", ENABLE + "vim.lsp.config('anchor_ls', { cmd = { './absent' } })")
        nvim.see("cannot run `./absent`. Install it on PATH; see :help anchor-ls-install")
        nvim.keys(":help anchor-ls-install<CR>")
        nvim.see("cargo install")

    def test_a_missing_model_names_the_remedy(self) -> None:
        nvim = self.nvim
        nvim.remove_models()
        nvim.open(PROMPT)
        nvim.see("Run :AnchorLs download")
        self.assertEqual(nvim.lua("require('anchor_ls').statusline()"), "anchor: no model")
        nvim.keys(":AnchorLs download<CR>")
        nvim.see("recommended")
        nvim.keys("<Esc>:checkhealth anchor_ls<CR>")
        nvim.see("ERROR no model is installed")

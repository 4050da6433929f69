"""The shipped configuration, in a real Helix with the real server and model."""

import ast
import re
import unittest

import story
from helix import Helix
from story import LONG, PROMPT, WORD, WRONG

LANGUAGES = "bash c c-sharp cpp go java javascript jsx lua php python ruby rust tsx typescript"


class Configuration(unittest.TestCase):
    def setUp(self) -> None:
        self.helix = Helix(self)

    def test_each_language_keeps_its_default_servers(self) -> None:
        helix = self.helix
        defaults = {language: helix.servers(language) for language in LANGUAGES.split()}
        helix.configure()
        for language, servers in defaults.items():
            self.assertTrue(servers, language)
            self.assertEqual(helix.servers(language), [*servers, "anchor-ls"])

    def test_generating_anchoring_and_regenerating(self) -> None:
        helix = self.helix
        helix.open("\n")
        helix.keys(f"i{story.SIGNATURE}\r{story.DOCSTRING}")
        helix.escape()
        self.assertEqual(helix.text(), PROMPT)

        # Hiding the word from the model is the sure way to have it missed.
        helix.select(WORD)
        helix.act(f'Anchor "{WORD}"')
        helix.act("Ignore")
        helix.see("anchor: ignored")
        missed = helix.edit_by("Generate code")
        self.assertFalse(story.sorts_descending(missed), missed)

        helix.act("Unanchor")
        helix.act(f'Anchor "{WORD}"')
        helix.see("anchor ×")
        # The cursor, on the word's last letter, has a style of its own.
        underlined = rf"\x1b\[4(:\d)?m[\x1b\[0-9;:m]*{WORD[:-1]}"
        self.assertRegex(helix.screen(colours=True), underlined)
        self.assertEqual(helix.text(), missed)
        heeded = helix.edit_by("Regenerate code")
        self.assertTrue(story.sorts_descending(heeded), heeded)
        for earlier in (missed, PROMPT):
            helix.keys("u")
            self.assertEqual(helix.text(), earlier)

    def test_progress_shows_the_code_beside_a_second_server(self) -> None:
        helix = self.helix
        helix.open("import  os\n\n\n" + LONG)
        helix.see("Import block is un-sorted")
        helix.select("negative")
        self.assertIn("Ruff: Organize imports", helix.actions())
        helix.escape()
        helix.begin("Generate code")
        helix.wait("the code's tail", lambda: re.search(r"Generating\W+\w", helix.screen()))
        helix.finish()
        helix.keys(":format\r")
        helix.see("import os")
        code = ast.walk(ast.parse(helix.text()))
        self.assertTrue(any(isinstance(node, ast.Return) for node in code), helix.text())

    def test_typing_above_does_not_misplace_the_code(self) -> None:
        helix = self.helix
        helix.open(LONG)
        helix.select("negative")
        helix.begin("Generate code")
        helix.keys("ggOLIMIT = 10")
        helix.escape()
        # An edit that crosses a keystroke is refused. Any other lands below the docstring.
        refused = "error" in helix.answer()
        text = helix.text()
        self.assertTrue(text.startswith("LIMIT = 10\n" + LONG), text)
        self.assertEqual(text.endswith(LONG), refused, text)
        ast.parse(text)

    def test_streaming_into_the_buffer(self) -> None:
        helix = self.helix
        helix.open(PROMPT, "streamEdits = true")
        helix.select(WORD)
        helix.act(f'Anchor "{WORD}"')
        whole = helix.edit_by("Generate code")
        self.assertTrue(story.sorts_descending(whole), whole)
        helix.keys("u")
        partial = helix.text()
        self.assertTrue(whole.startswith(partial.rstrip()), partial)
        self.assertTrue(len(PROMPT) < len(partial) < len(whole), partial)

    def test_the_completion_menu(self) -> None:
        helix = self.helix
        helix.open(PROMPT)
        helix.select(WORD)
        helix.act(f'Anchor "{WORD}"')
        helix.keys("o\x18")
        helix.see("snippet")
        helix.keys("\t\r")
        helix.escape()
        self.assertTrue(story.sorts_descending(helix.text()), helix.text())

    def test_alternatives(self) -> None:
        helix = self.helix
        helix.open(story.OPEN_ENDED + "    pass\n")
        helix.select("Return")
        texts = [helix.edit_by("Next alternative") for _ in range(2)]
        self.assertNotEqual(*texts)
        for text in texts:
            self.assertTrue(text.startswith(story.OPEN_ENDED), text)
            ast.parse(text)

    def test_check(self) -> None:
        helix = self.helix
        helix.open(story.WRONG_WITH_EXAMPLE)
        helix.select(WORD)
        checked = helix.edit_by("Generate and check")
        self.assertTrue(story.sorts_descending(checked), checked)

    def test_explain(self) -> None:
        helix = self.helix
        helix.open(WRONG)
        helix.select("Sort")
        helix.act("Explain")
        helix.see("Most influence")
        helix.act(f'Anchor "{WORD}", which')
        fixed = helix.edit_by("Regenerate code")
        self.assertTrue(story.sorts_descending(fixed), fixed)

    def test_a_missing_model_names_the_remedy(self) -> None:
        helix = self.helix
        helix.remove_models()
        helix.open(PROMPT)
        helix.see("anchor-ls model pull")
        helix.select(WORD)
        self.assertIn("Download the model", "\n".join(helix.actions()))

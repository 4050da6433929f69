"""What the user asks for in the editor tests. Code is judged by running it, not by its text."""

import subprocess
import sys

SIGNATURE = "def sort_scores(scores):"
DOCSTRING = '"""Sort the scores in descending order."""'
WORD = "descending"
PROMPT = f"{SIGNATURE}\n    {DOCSTRING}\n"
# Code that misses the word.
WRONG = PROMPT + "    return sorted(scores)\n"

# Code that takes several lines, so that there is time to interrupt it.
LONG = '''def describe(n):
    """Return "negative", "zero", "small" if n is below 10, or else "large"."""
'''

# Code that the model can write in several ways.
OPEN_ENDED = '''def to_hex(n):
    """Return n in uppercase hexadecimal with no prefix."""
'''

EXAMPLE = "\n\n    >>> sort_scores([1, 3, 2])\n    [3, 2, 1]\n    "
WRONG_WITH_EXAMPLE = WRONG.replace("order.", f"order.{EXAMPLE}")


def sorts_descending(code: str) -> bool:
    test = "assert sort_scores([2, 9, 4, 7]) == [9, 7, 4, 2]"
    command = [sys.executable, "-I", "-c", f"{code}\n{test}"]
    return subprocess.run(command, capture_output=True, timeout=60).returncode == 0

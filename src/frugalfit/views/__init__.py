"""What the page and the report both show: runs as recipes, a goal's answer, charts, molecules, and a laboratory's words.

The modules here turn answers into text and coordinates that are ready to print. `parts.html` and `study_parts.html` lay
those out as Jinja macros, and `parts.css` styles them.
"""

from pathlib import Path

from frugalfit.inference.stating import lacking, with_limits
from frugalfit.views.findings import ERROR_DIGITS
from frugalfit.views.goals import goal_in_words
from frugalfit.wording import counted, listed, money, percent

FOLDER = Path(__file__).parent
"""Where a Jinja loader finds the macros and the styles."""
FILTERS = {function.__name__: function for function in (counted, lacking, listed, money, percent, with_limits)}
"""The Jinja filters that the macros use. A front adds `words`, which puts a sentence in the study's `Vocabulary`."""
GLOBALS = {"ERROR_DIGITS": ERROR_DIGITS, "goal_in_words": goal_in_words}
"""The names that the macros use. A front adds `noun()`, which returns that vocabulary's word for a row."""

"""What the page and the report both show: runs as recipes, a goal's answer, charts, molecules, and a laboratory's words.

The modules here turn answers into text and coordinates that are ready to print. `parts.html` lays those out as Jinja
macros, and `parts.css` styles them.
"""

from pathlib import Path

FOLDER = Path(__file__).parent
"""Where a Jinja loader finds `parts.html` and `parts.css`."""

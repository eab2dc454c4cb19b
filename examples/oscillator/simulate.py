"""One simulation: a row as JSON on standard input, the label on the last line of output."""

import json
import sys

from frugalfit.datasets.simulators import oscillator_peak

row = json.load(sys.stdin)
print(oscillator_peak([[row["stiffness"], row["frequency"]]])[0])

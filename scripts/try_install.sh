#!/bin/sh
# Install a wheel or a git URL outside the checkout, and run the demo and a campaign with its report.
set -e
example="$(cd "$(dirname "$0")/../examples" && pwd)/lab_campaign.py"
folder="$(mktemp -d)"
trap 'rm -rf "$folder"' EXIT
"${PYTHON:-python3}" -m venv "$folder/env"
cd "$folder"
env/bin/python -m pip install --quiet "$1"
env/bin/frugalfit demo
env/bin/python "$example" 300
env/bin/frugalfit ask mixes.frugal -n 5 --out order.xlsx
env/bin/frugalfit tell mixes.frugal order.xlsx
env/bin/frugalfit report mixes.frugal --out report.html

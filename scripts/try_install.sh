#!/bin/sh
# Install a wheel or a git URL outside the checkout, and run the demo, a campaign with its report, and the page.
set -e
case "$1" in *://*) url="$1" ;; *) url="file://$1" ;; esac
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
env/bin/python -m pip install --quiet "frugalfit[web] @ $url"
env/bin/python - <<'PYTHON'
import re
from pathlib import Path
from threading import Thread
from urllib.parse import urljoin
from urllib.request import ProxyHandler, build_opener

from frugalfit.page.server import Server

server = Server(Path("mixes.frugal"), port=0)
Thread(target=server.run, daemon=True).start()
fetch = build_opener(ProxyHandler({})).open
for part in re.findall(r'(?:src|data-load|<link[^>]* href)="(.*?)"', fetch(server.address).read().decode()):
    print(fetch(urljoin(server.address, part)).status, part.split("/", 2)[2])
PYTHON

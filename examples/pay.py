"""Buys a URL through Budgetbrake's gateway.

    export BUDGETBRAKE_GATEWAY_URL=... BUDGETBRAKE_AGENT_KEY=...
    python3 pay.py URL
"""

import os
import sys
from urllib.request import HTTPError, Request, urlopen

gateway = os.environ["BUDGETBRAKE_GATEWAY_URL"].rstrip("/")
request = Request(f"{gateway}/pay/{sys.argv[1]}", headers={"Budgetbrake-Key": os.environ["BUDGETBRAKE_AGENT_KEY"]})
try:
    sys.stdout.buffer.write(urlopen(request).read())
except HTTPError as error:
    sys.exit(f"HTTP {error.code}: {error.read().decode(errors='replace')}")

"""An adapter that gives the recorded replies, as long as it gets the recorded requests."""

import json
import sys
from pathlib import Path

lines = [json.loads(line) for line in Path(__file__).with_name("exchange.jsonl").read_text().splitlines()]
replies = {json.dumps(request, sort_keys=True): reply for request, reply in zip(lines[::2], lines[1::2])}
for line in sys.stdin:
    print(json.dumps(replies[json.dumps(json.loads(line), sort_keys=True)]), flush=True)

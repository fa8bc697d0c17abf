"""usage: documents.py ROUNDS. Writes, reads and rebuilds JSON, which is nearly all allocation."""

import json
import sys
import time

records = [{"id": i, "name": f"n{i}", "tags": [str(j) for j in range(8)]} for i in range(2000)]
start = time.perf_counter()
for _ in range(int(sys.argv[1])):
    rebuilt = [{key: str(value) for key, value in each.items()} for each in json.loads(json.dumps(records))]
print("took", time.perf_counter() - start)

"""What a report of tools/demo must say."""

import json
import re

# 25 steps of 4 layers.
LAUNCHES = {
    "normalize_batch": 25,
    "layer_norm": 200,
    "flash_attention": 100,
    "gemm": 200,
    "elementwise": 100,
    "adam_update": 25,
}


def assert_all_counted(report_json):
    kernels = json.loads(report_json)["kernels"]
    rows = {re.search(r"demo::(\w+)", row["name"])[1]: row for row in kernels}
    assert {name: row["launches"] for name, row in rows.items()} == LAUNCHES
    assert all(row["timed"] > 0 for row in rows.values())

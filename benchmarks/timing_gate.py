"""Count the timing gate's false alarms on an unchanged driver, and its catches of a twofold slowdown.

python scripts/driver.py run pocl-3.1 python benchmarks/timing_gate.py
"""

import json
import sys
import tempfile
from pathlib import Path

from runs import run_suite, test_driver

RUNS = 10
TIMINGS = "suites/test_timings.py", "--clmem-device=0:0"


def alarms(before: dict[str, str], after: dict[str, str], *options: str) -> int:
    with tempfile.TemporaryDirectory() as folder:
        earlier = Path(folder, "earlier.json")
        earlier.write_text(json.dumps(run_suite(*TIMINGS, variables=before)))
        gated = (run_suite(*TIMINGS, f"--clmem-timing-gate={earlier}", *options, variables=after) for _ in range(RUNS))
        return sum(any("slower" in fault["summary"] for fault in report["devices"][0]["faults"]) for report in gated)


def main() -> int:
    false = alarms({}, {})
    print(f"unchanged driver: {false} alarms in {RUNS} runs", flush=True)
    environment = test_driver().environment
    caught = alarms(environment("separate"), environment("separate,slow=2"), "-x")
    print(f"twice as slow: caught in {caught} of {RUNS} runs")
    return int(false > 0 or caught < RUNS)


if __name__ == "__main__":
    sys.exit(main())

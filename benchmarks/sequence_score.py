"""How many of the planted data and ordering faults the random sequences catch alone, and how short they shrink.

    python scripts/driver.py run pocl-3.1 python benchmarks/sequence_score.py [FAULT ...]

Each fault gets the default sequences, and if it survives them a soak of 60 s. Sequences are made of buffers, so the
faults of images, SVM and USM are left out.
"""

import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from runs import suite_command, test_driver

LEAST_SHARE, MOST_COMMANDS, SOAK = 0.9, 8, 60


def commands_to_show(fault: str) -> int | None:
    variables = os.environ | test_driver().environment(fault=fault)
    for soak in (0, SOAK):
        command = suite_command("--clmem-device=0:0", "--clmem-rule=SEQ-RANDOM", "-x", f"--clmem-soak={soak}")
        with tempfile.TemporaryDirectory() as folder:
            said = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True).stdout
        if found := re.search(
            r"^SEQ-RANDOM: (?!not run)(?:.*\n)+? +The sequence has (\d+) command", said, re.MULTILINE
        ):
            print(f"{fault}: {found[1]} commands{', in the soak' * bool(soak)}", flush=True)
            return int(found[1])
    print(f"{fault}: SURVIVED", flush=True)
    return None


def main() -> int:
    planted = test_driver().FAULTS.values()
    faults = sys.argv[1:] or [f.name for f in planted if f.kind in ("data", "ordering") and f.table != "shared"]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        lengths = [length for length in pool.map(commands_to_show, faults) if length is not None]
    share, middle = len(lengths) / len(faults), median(lengths or [0])
    print(f"Caught {len(lengths)} of {len(faults)} ({share:.0%}), shrunk to a median of {middle:g} commands.")
    return int(share < LEAST_SHARE or middle > MOST_COMMANDS)


if __name__ == "__main__":
    sys.exit(main())

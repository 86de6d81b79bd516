"""`clmem devices`: list what was found."""

from __future__ import annotations

import argparse
import sys

from pytest_clmem.model.selection import device_table, select_devices
from pytest_clmem.opencl.discovery import discover


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("spec", nargs="*", metavar="SPEC", help="show what this --clmem-device selects (default: all)")


def run(args: argparse.Namespace) -> int:
    listing = discover()
    listing.close()
    devices = select_devices(args.spec or ["all"], listing.devices, listing.failures)
    print("\n".join(device_table(devices)), end="\n\n")
    for device in devices:
        print(f"{device.label} has: {', '.join(device.capabilities) or 'no optional capability'}")
    for failure in listing.failures:
        print(failure, file=sys.stderr)
    return 1 if listing.failures else 0

"""Error codes of image maps."""

from typing import Any

import pytest

from pytest_clmem.cases import (
    HOST_BITS,
    KERNEL_BITS,
    MAP_MODES,
    WRITE_MODES,
    Case,
    Code,
    Draft,
    MapFlag,
    Unsupported,
    Writer,
    may_map,
    rule,
    vary,
)
from pytest_clmem.image_cases import IMAGE_TYPES, Image, ImageFactory, ImageLayout, ImageType, create_image

pytestmark = [pytest.mark.clmem(requires="images", min_version="1.2")]


def map_draft(image: Image) -> Draft:
    answers = image.case.host.allocate(16)
    where = {
        "origin": (0, 0, 0),
        "region": image.layout.extent,
        "row_pitch": answers.at(),
        "slice_pitch": answers.at(8),
    }
    return Draft(
        image.case, "clEnqueueMapImage", queue=image.case.queue.name, mem=image.name, flags=MapFlag.READ, **where
    )


@rule("ERR-IMG-MAP-VALUE")
@vary(type=IMAGE_TYPES, mistake=("no-origin", "no-region", "empty", "too-wide", "shifted", "too-deep", "flags"))
def test_image_map_with_a_bad_value(clmem_case: Case, type: ImageType, mistake: str) -> None:
    """Mapping Image Objects."""
    image = create_image(clmem_case, ImageLayout(type), written_by=Writer.CREATION)
    width, height, depth = image.layout.extent
    changes: dict[str, dict[str, Any]] = {
        "no-origin": {"origin": None},
        "no-region": {"region": None},
        "empty": {"region": (0, height, depth)},
        "too-wide": {"region": (width + 1, height, depth)},
        "shifted": {"origin": (0, 1, 0)},
        "too-deep": {"region": (width, height, depth + 1)},
        "flags": {"flags": MapFlag.READ | MapFlag.WRITE_INVALIDATE_REGION},
    }
    map_draft(image).but(**changes[mistake]).must_fail(Code.INVALID_VALUE, harmless=mistake == "flags")


@rule("ERR-IMG-MAP-PITCH")
@vary(type=IMAGE_TYPES)
def test_image_map_without_its_last_pitch(clmem_case: Case, type: ImageType) -> None:
    """Mapping Image Objects."""
    missing: dict[str, Any] = {"slice_pitch" if type.has_slices else "row_pitch": None}
    image = create_image(clmem_case, ImageLayout(type), written_by=Writer.CREATION)
    map_draft(image).but(**missing).must_fail(Code.INVALID_VALUE, harmless=True)


@rule("ERR-IMG-MAP-OPERATION")
@pytest.mark.clmem(where=lambda flags: bool(flags & HOST_BITS), without=KERNEL_BITS)
def test_image_map_that_the_flags_forbid(clmem_image: ImageFactory) -> None:
    """Mapping Image Objects."""
    image = clmem_image()
    for mode in MAP_MODES:
        if not may_map(image.flags, mode):
            map_draft(image).but(flags=mode).must_fail(Code.INVALID_OPERATION, harmless=True)


@rule("ERR-IMG-MAP-OPERATION", warn_below=(2, 2))
@vary(first=WRITE_MODES, second=WRITE_MODES)
def test_image_write_map_over_a_live_one(clmem_case: Case, first: MapFlag, second: MapFlag) -> None:
    """Mapping Image Objects."""
    image = create_image(clmem_case)
    image.map(first)
    map_draft(image).but(flags=second).must_fail(Code.INVALID_OPERATION, harmless=True)


@rule("ERR-IMG-MAP-DEVICE")
@pytest.mark.clmem(requires="two-devices")
def test_image_map_on_a_device_that_it_is_too_wide_for(clmem_case: Case) -> None:
    """Mapping Image Objects: creation needs only one device that can take the image."""
    queues = [clmem_case.second_device(), clmem_case.new_queue()][::-1]
    devices = clmem_case.context.bench.devices
    limits = [device.image2d_max_width if device.image_support else 0 for device in devices]
    if not 0 < min(limits) < max(limits):
        raise Unsupported("a second device with another limit on images")
    image = create_image(clmem_case, ImageLayout(size=(min(limits) + 1, 1)), written_by=Writer.CREATION)
    map_draft(image).but(queue=queues[limits.index(min(limits))].name).must_fail(Code.INVALID_IMAGE_SIZE)

"""The vocabulary for tests of images, beside that of `pytest_clmem.cases`. `docs/shared-memory.md` explains it."""

from __future__ import annotations

from typing import Protocol

from pytest_clmem.model.axes import Bundle
from pytest_clmem.model.pixels import Box, ImageLayout, ImageType, Padding, Patch, PixelFormat
from pytest_clmem.model.shapes import Reader, Shift, Writer
from pytest_clmem.opencl.images.creation import create_image, image_over_buffer
from pytest_clmem.opencl.images.images import Image

__all__ = [
    "IMAGE_LAYOUTS",
    "IMAGE_READERS",
    "IMAGE_TYPES",
    "IMAGE_WRITERS",
    "PATCHES",
    "Box",
    "Image",
    "ImageFactory",
    "ImageLayout",
    "ImageType",
    "Padding",
    "Patch",
    "PixelFormat",
    "create_image",
    "image_over_buffer",
]

IMAGE_WRITERS = (Writer.KERNEL, Writer.WRITE, Writer.COPY, Writer.MAP)
IMAGE_READERS = (Reader.KERNEL, Reader.READ, Reader.COPY, Reader.MAP)
IMAGE_TYPES = tuple(kind for kind in ImageType if kind is not ImageType.IMAGE1D_BUFFER)  # those that need no buffer
PATCHES = tuple(Patch)

IMAGE_LAYOUTS = Bundle(
    ImageLayout,
    {
        "type": IMAGE_TYPES,
        "format": tuple(PixelFormat),
        # Odd in every way; rows that need no padding on any device; rows that cross pages.
        "size": ((13, 5, 4), (64, 4, 2), (301, 3, 3)),
        "padding": tuple(Padding),
        "shift": (Shift(0), Shift(1)),
    },
)


class ImageFactory(Protocol):
    """The `clmem_image` fixture."""

    def __call__(self, layout: ImageLayout = ..., *, flags: int = ..., written_by: Writer | None = None) -> Image: ...

"""Making an image to an ImageLayout, on its own or over a buffer, with contents that are known."""

from __future__ import annotations

from ctypes import byref, c_uint32

import pyopencl as cl

from pytest_clmem.model.constants import MemFlag
from pytest_clmem.model.contents import Contents
from pytest_clmem.model.devices import CAPABILITIES
from pytest_clmem.model.errors import IllegalUse, Unsupported
from pytest_clmem.model.flags import KERNEL_BITS, VALID_FLAGS, flags_label, inherited, takes_host_pointer
from pytest_clmem.model.pixels import ImageLayout, ImageType, Padding, Patch
from pytest_clmem.model.shapes import PAGE, Writer
from pytest_clmem.opencl.buffers import Buffer
from pytest_clmem.opencl.case import Case
from pytest_clmem.opencl.images.images import Image
from pytest_clmem.opencl.images.storage import Storage

_DEFAULT = ImageLayout()
_VALID = frozenset(VALID_FLAGS)
_PITCH_ALIGNMENT, _BASE_ADDRESS_ALIGNMENT = 0x104A, 0x104B
_SPARE = 64  # bytes of a buffer past the end of its image
_LIMITS = {
    ImageType.IMAGE1D: ("image2d_max_width",),
    ImageType.IMAGE1D_BUFFER: ("image_max_buffer_size",),
    ImageType.IMAGE1D_ARRAY: ("image2d_max_width", "image_max_array_size"),
    ImageType.IMAGE2D: ("image2d_max_width", "image2d_max_height"),
    ImageType.IMAGE2D_ARRAY: ("image2d_max_width", "image2d_max_height", "image_max_array_size"),
    ImageType.IMAGE3D: ("image3d_max_width", "image3d_max_height", "image3d_max_depth"),
}


def create_image(
    case: Case, layout: ImageLayout = _DEFAULT, *, flags: int = 0, written_by: Writer | None = None
) -> Image:
    """An image with known contents.

    `written_by` is who wrote them, and that command may still be running. Writer.CREATION leaves the image unused,
    and so undefined unless it has a host pointer.
    """
    if flags not in _VALID:
        raise IllegalUse(f"{flags_label(flags)} is not a valid combination of image flags.")
    if layout.type is ImageType.IMAGE1D_BUFFER:
        image, _ = image_over_buffer(case, layout, flags=flags)
    else:
        image = _create_alone(case, layout, MemFlag(flags))
    if written_by is None:
        if not image.host_block:
            image.write(Writer.COPY)
        case.queue.finish()
    elif written_by is not Writer.CREATION:
        image.write(written_by)
    return image


def image_over_buffer(case: Case, layout: ImageLayout, *, flags: int = 0, image_flags: int = 0) -> tuple[Image, Buffer]:
    """A new buffer with `flags` and known contents, and a 1D or 2D image that was made from it with `image_flags`."""
    in_force = inherited(flags, image_flags)
    _demand(case, layout, in_force)
    is_2d = layout.type is ImageType.IMAGE2D
    pitches = layout.pitches(_pitch_alignment(case, layout, flags) if is_2d else 1)
    size = pitches[1] if is_2d else layout.packed_size(layout.extent)
    buffer = case.buffer(size + _SPARE, flags=flags)
    storage = Storage(layout, pitches, buffer.contents, buffer.origin)
    name, width = case.calls.new_name("image"), layout.in_bytes(layout.extent)[0]
    needs_pitch = is_2d and (layout.padding is not Padding.NONE or pitches[0] != width)
    description = layout.description(pitches if needs_pitch else (0, 0), buffer.name)
    _create(case, name, image_flags, layout, description, None)
    if is_2d and pitches[0] > width:
        # What becomes of the bytes between the rows is left open.
        rows = storage.rows(Patch.WHOLE.within(layout.extent))
        buffer.contents.write_all([(row + width, pitches[0] - width, ()) for row in rows])
    return Image(case, name, in_force, storage, buffer.host_block), buffer


def _create_alone(case: Case, layout: ImageLayout, flags: MemFlag) -> Image:
    _demand(case, layout, flags)
    if not layout.padding.suits(flags):
        raise IllegalUse("Only an image that is made from host memory can have pitches.")
    pitches, block = layout.pitches(), None
    contents = Contents(pitches[1] * layout.in_bytes(layout.extent)[2])
    if takes_host_pointer(flags):
        block = case.host.allocate(contents.size, PAGE, layout.shift * layout.format.size)
        contents.write(0, contents.size, case.host.fresh(contents.size))
        case.host.store(block.at(), contents.runs)
    name = case.calls.new_name("image")
    given = (0, 0) if layout.padding is Padding.NONE else pitches
    _create(case, name, flags, layout, layout.description(given), block and block.at())
    return Image(case, name, flags, Storage(layout, pitches, contents), block)


def _create(case: Case, name: str, flags: int, layout: ImageLayout, description: object, pointer: object) -> None:
    arguments = case.context.name, flags, layout.format.descriptor, description, pointer, True
    case.calls.call("clCreateImage", *arguments, creates=name)


def _pitch_alignment(case: Case, layout: ImageLayout, flags: int) -> int:
    if not case.device.has("image-from-buffer"):
        raise Unsupported(CAPABILITIES["image-from-buffer"])
    if flags & MemFlag.USE_HOST_PTR and _pixels(case, _BASE_ADDRESS_ALIGNMENT) * layout.format.size > PAGE:
        raise Unsupported("2D images over page-aligned host memory")
    return _pixels(case, _PITCH_ALIGNMENT)


def _pixels(case: Case, query: int) -> int:
    answer = c_uint32()
    if case.rig.function("clGetDeviceInfo")(case.rig.device.int_ptr, query, 4, byref(answer), None):
        raise Unsupported("the alignments for 2D images over buffers, which the device does not report")
    return max(answer.value, 1)


def _demand(case: Case, layout: ImageLayout, flags: int) -> None:
    if not case.device.has("images"):
        raise Unsupported(CAPABILITIES["images"])
    if case.device.version < layout.since:
        raise Unsupported("OpenCL 1.2")
    kind = layout.type
    if len(layout.size) < kind.dimensions or min(layout.extent) < 1:
        raise IllegalUse(f"An {kind.name} needs {kind.dimensions} positive lengths, not {layout.size}.")
    formats, limits = _abilities(case, kind, int(flags) & int(KERNEL_BITS) or int(MemFlag.READ_WRITE))
    if layout.format.descriptor not in formats:
        raise Unsupported(f"the {layout.format.name} format for an {kind.name} with these flags")
    if any(length > most for length, most in zip(layout.extent, limits, strict=False)):
        raise Unsupported(f"an {kind.name} of {layout.labels()['pixels']} pixels")


def _abilities(case: Case, kind: ImageType, access: int) -> tuple[set[tuple[int, int]], list[int]]:
    """The formats, and the largest extent. These queries are no part of a case's record."""
    notes, key = case.rig.notes, f"{kind.name} for access {access}"
    if key not in notes:
        listed = cl.get_supported_image_formats(case.rig.context, access, kind.mem_type)  # type: ignore[arg-type]
        formats = {(int(each.channel_order), int(each.channel_data_type)) for each in listed}
        notes[key] = formats, [getattr(case.rig.device, limit) for limit in _LIMITS[kind]]
    abilities: tuple[set[tuple[int, int]], list[int]] = notes[key]
    return abilities

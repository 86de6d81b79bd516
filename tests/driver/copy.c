/* Every byte that the driver moves goes through here, as a rectangle. */
#include "memory.h"

struct transfer linear(struct place from, struct place to, size_t size) {
    from.row = from.slice = to.row = to.slice = size;
    return (struct transfer){from, to, {size, 1, 1}, 0};
}

struct transfer reversed(struct transfer transfer) {
    struct place from = transfer.from;
    transfer.from = transfer.to;
    transfer.to = from;
    return transfer;
}

static size_t row_start(struct place place, const size_t region[3], size_t index) {
    return place.offset + index % region[1] * place.row + index / region[1] * place.slice;
}

size_t span(struct place place, const size_t region[3]) {
    return (region[2] - 1) * place.slice + (region[1] - 1) * place.row + region[0];
}

bool fits(struct place place, const size_t region[3]) {
    typedef unsigned __int128 wide;
    wide slices = (wide)(region[2] - 1) * place.slice, rows = (wide)(region[1] - 1) * place.row;
    size_t size = place.mem->size;
    return slices <= size && rows <= size && slices + rows + region[0] + place.offset <= size;
}

static uintptr_t position(struct place place) {
    return place.mem ? place.mem->origin : (uintptr_t)place.host;
}

bool overlap(struct place a, const size_t a_region[3], struct place b, const size_t b_region[3]) {
    if ((a.mem ? a.mem->storage : NULL) != (b.mem ? b.mem->storage : NULL))
        return false;
    /* Rows ascend on both sides, so one merging pass meets every pair that could touch. */
    for (size_t i = 0, j = 0; i < a_region[1] * a_region[2] && j < b_region[1] * b_region[2];) {
        uintptr_t a_start = position(a) + row_start(a, a_region, i);
        uintptr_t b_start = position(b) + row_start(b, b_region, j);
        if (a_start + a_region[0] <= b_start)
            i++;
        else if (b_start + b_region[0] <= a_start)
            j++;
        else
            return true;
    }
    return false;
}

/* Finds one row, cutting `size` so that no planted fault leaves the storage. */
static uint8_t *locate(struct place place, size_t start, size_t *size, int device) {
    if (!place.mem)
        return place.host + start;
    struct storage *storage = place.mem->storage;
    start = MIN(place.mem->origin + start, storage->size);
    *size = MIN(*size, storage->size - start);
    return resident(storage, device) + start;
}

static void repeat(uint8_t *target, size_t size, const uint8_t *pattern, size_t period) {
    memcpy(target, pattern, MIN(period, size));
    for (size_t done = period; done < size; done *= 2)
        memcpy(target + done, target, MIN(done, size - done));
}

void copy_faithfully(struct transfer transfer, int device) {
    const size_t *region = transfer.region;
    for (size_t row = 0; row < region[1] * region[2]; row++) {
        size_t size = region[0];
        uint8_t *target = locate(transfer.to, row_start(transfer.to, region, row), &size, device);
        if (transfer.pattern) {
            repeat(target, size, transfer.from.host, transfer.pattern);
            continue;
        }
        uint8_t *source = locate(transfer.from, row_start(transfer.from, region, row), &size, device);
        if (source != target)
            memmove(target, source, size);
    }
}

static size_t round_up(size_t size, size_t unit) {
    return (size + unit - 1) / unit * unit;
}

static size_t distorted_width(size_t width, struct effect effect) {
    size_t amount = effect.amount;
    switch (effect.action) {
    case SKIP: return 0;
    case SHORT: return width - MIN(width, amount);
    case LONG: return width + amount;
    case TRIM: return width - width % amount;
    case PAD: return round_up(width, amount);
    case CAP: return MIN(width, amount);
    default: return width;
    }
}

static void widen(struct transfer *transfer, size_t before, size_t unit) {
    transfer->from.offset -= before;
    transfer->to.offset -= before;
    transfer->region[0] = round_up(transfer->region[0] + before, unit);
}

static void distort(struct transfer *transfer, struct effect effect) {
    static uint8_t junk = 0xbd;
    struct place *inside = transfer->to.mem ? &transfer->to : &transfer->from;
    struct place *other = transfer->to.mem ? &transfer->from : &transfer->to;
    size_t *region = transfer->region, amount = effect.amount;
    region[0] = distorted_width(region[0], effect);
    switch (effect.action) {
    case WIDEN: widen(transfer, (inside->mem->origin + inside->offset) % amount, amount); break;
    case WHOLE: widen(transfer, inside->mem->origin + inside->offset, inside->mem->storage->size); break;
    case ALIGN_DOWN: inside->offset -= inside->offset % amount; break;
    case NO_OFFSET: inside->offset = 0; break;
    case NO_ORIGIN: inside->offset -= inside->mem->origin; break;
    case TIGHT_ROWS: other->row = region[0]; break;
    case TIGHT_SLICES: other->slice = other->row * region[1]; break;
    case SAME_PITCHES: inside->row = other->row, inside->slice = other->slice; break;
    case DROP_ROW: region[1]--; break;
    case DROP_SLICE: region[2]--; break;
    case PERIOD: transfer->pattern = MIN(transfer->pattern, amount); break;
    case SCRIBBLE: transfer->from = (struct place){.host = &junk}, transfer->pattern = 1; break;
    default: break;
    }
}

void copy(enum site site, struct transfer transfer, int device, const struct facts *facts) {
    distort(&transfer, planted(site, facts));
    copy_faithfully(transfer, device);
}

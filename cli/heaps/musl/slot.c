#include "cli/heaps/musl/slot.h"

/* What the 16 bits of an offset can count. */
enum { OFFSET_REACH = MUSL_UNIT << 16 };

/* The bytes must be within the group. */
static inline bool peek(const struct group_view *view, uint64_t address, void *buffer, size_t size)
{
    if (G_UNLIKELY(!view->bytes))
        return target_read(view->target, address, buffer, size);
    memcpy(buffer, view->bytes + (address - view->group->start), size);
    return true;
}

/* A block that is aligned to more than a megabyte can start further into its slot than the slot's header can
 * say.  Returns the first place that agrees with the header's low bits and has a header to match, or 0. */
static uint64_t find_far_block(const struct group_view *view, uint64_t address, uint64_t end)
{
    struct {
        uint32_t offset;
        struct block_header header;
    } far;
    for (; address <= end && peek(view, address - sizeof far, &far, sizeof far); address += OFFSET_REACH)
        if (far.header.is_far && far.header.offset == 0 && far.offset >= OFFSET_REACH / MUSL_UNIT &&
            slot_start(view->group, 0) + (uint64_t)far.offset * MUSL_UNIT == address)
            return address;
    return 0;
}

static struct slot_reading found(struct slot_reading reading, enum slot_state state, uint64_t damage)
{
    reading.state = state;
    reading.damage = damage;
    return reading;
}

/* The block is followed by a zero, and so is the slot.  `reading` has the block run to the slot's end. */
static struct slot_reading check_end(const struct group_view *view, struct slot_reading reading,
                                     uint32_t spare)
{
    uint64_t end = reading.address + reading.size;
    struct {
        uint8_t zero, spare[sizeof(uint32_t)], last;
    } footer;
    if (!peek(view, end + 1 - sizeof footer, &footer, sizeof footer))
        return found(reading, SLOT_UNREADABLE, 0);
    if (spare >= SPARE_IN_FOOTER) {
        memcpy(&spare, footer.spare, sizeof spare);
        if (footer.zero != 0 || spare < SPARE_IN_FOOTER || spare > reading.size) {
            /* The size is lost with the footer, so the block is given the most that it can have had. */
            reading.size -= MIN(reading.size, SPARE_IN_FOOTER);
            return found(reading, SLOT_FOOTER_LOST, end - SPARE_IN_FOOTER);
        }
    }
    if (spare > reading.size)
        return found(reading, SLOT_BAD_HEADER, reading.address - sizeof(struct block_header));
    reading.size -= spare;
    uint8_t after = 0;
    peek(view, end - spare, &after, sizeof after);
    if (after != 0 || footer.last != 0)
        return found(reading, SLOT_OVERFLOWED, after != 0 ? end - spare : end);
    return reading;
}

struct slot_reading musl_read_slot(const struct group_view *view, unsigned index)
{
    struct block_header header;
    uint64_t start = slot_start(view->group, index), end = start + view->group->stride - sizeof header;
    struct slot_reading reading = {SLOT_SOUND, start, end - start, 0};
    if (!peek(view, start - sizeof header, &header, sizeof header))
        return found(reading, SLOT_UNREADABLE, 0);

    uint64_t far = 0;
    if (header.tag == TAG_LATER) {
        uint64_t address = start + header.offset * MUSL_UNIT;
        if (view->group->stride > OFFSET_REACH && (far = find_far_block(view, address, end)) != 0)
            address = far;
        if (address > end)
            return found(reading, SLOT_BAD_HEADER, start - sizeof header);
        reading = (struct slot_reading){SLOT_SOUND, address, end - address, 0};
        if (!peek(view, address - sizeof header, &header, sizeof header))
            return found(reading, SLOT_UNREADABLE, 0);
    }
    if (header.tag == TAG_FREED)
        return found(reading, SLOT_FREED, 0);

    unsigned spare = header.tag >> TAG_SPARE_SHIFT;
    bool knows_its_place =
        far || (!header.is_far && slot_start(view->group, 0) + header.offset * MUSL_UNIT == reading.address);
    if (!knows_its_place || (header.tag & GROUP_LAST_SLOT_MASK) != index || spare > SPARE_OF_GROUP) {
        /* The block's end may still tell its size. */
        struct slot_reading sized = check_end(view, reading, spare);
        return found(sized.state == SLOT_SOUND ? sized : reading, SLOT_BAD_HEADER,
                     reading.address - sizeof header);
    }
    if (spare == SPARE_OF_GROUP)
        return found(reading, SLOT_HOLDS_GROUP, reading.address - sizeof header);
    return check_end(view, reading, spare);
}

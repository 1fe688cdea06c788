/* Books every slot of every group in address order, going into the groups that fill a slot of another. */
#include "cli/base/progress.h"
#include "cli/heaps/musl/slot.h"
#include "cli/heaps/slabs/ledger.h"

enum { GROUPS_PER_UPDATE = 1024 };

struct walk {
    struct musl *musl;
    guint next;               /* the first group that has not been booked */
    struct block_record last; /* the block in the slot before */
    uint64_t last_end;        /* the end of that slot */
    bool overflowing;         /* an overflow has been reported, and no sound header has come since */
};

static const struct group *next_group(const struct walk *walk)
{
    const GArray *groups = walk->musl->groups;
    return walk->next < groups->len ? &g_array_index(groups, struct group, walk->next) : NULL;
}

/* malloc writes a block's header, and realloc its size, without the lock. */
static bool is_changing(struct walk *walk, const struct group *group, uint64_t start, uint64_t end)
{
    struct activity *activity = &walk->musl->activity;
    if (!activity_touches(activity, group->record, group->record + sizeof(struct group_record) - 1) &&
        !activity_touches(activity, start - sizeof(struct block_header), end))
        return false;
    note_half_done(walk->musl->heap);
    return true;
}

/* `size` bytes at `address`, just before `victim`, are wrong. */
static void report_header(struct walk *walk, uint64_t address, size_t size, struct block_record victim,
                          const char *name)
{
    struct heap_model *heap = walk->musl->heap;
    struct finding finding = {FINDING_UNDERFLOW, .address = address, .length = size, .block = victim};
    uint64_t bytes = 1;
    target_read(heap->target, address, &bytes, size);
    bool follows_block = walk->last.state == BLOCK_LIVE && address - walk->last_end <= MUSL_UNIT;
    if (follows_block && bytes == 0) {
        /* Zeros pass the check at the end of a block. */
        finding.kind = FINDING_OVERFLOW;
        finding.block = walk->last;
        finding.neighbour = victim;
        report_damage(heap, finding, "The %s after this block was overwritten with zeros.", name);
    } else if (victim.state == BLOCK_NONE) {
        finding.kind = FINDING_CORRUPT_METADATA;
        g_strlcpy(finding.structure, name, sizeof finding.structure);
        report_damage(heap, finding, "It does not point to the group's record.");
    } else {
        finding.neighbour = follows_block ? walk->last : (struct block_record){0};
        finding.flags = follows_block ? FINDING_NEIGHBOUR_SUSPECT : 0;
        report_damage(heap, finding, "The %s before this block was overwritten.", name);
    }
    walk->overflowing = true;
}

static void check_block(struct walk *walk, const struct group *group, unsigned index,
                        const struct slot_reading *reading, struct block_record block)
{
    uint64_t start = slot_start(group, index);
    if (reading->state == SLOT_SOUND || reading->state == SLOT_UNREADABLE ||
        is_changing(walk, group, start, start + group->stride)) {
        walk->overflowing = false;
    } else if (reading->state == SLOT_OVERFLOWED || reading->state == SLOT_FOOTER_LOST) {
        struct finding finding = {FINDING_OVERFLOW, .flags = FINDING_RUNS_ON, .address = reading->damage,
                                  .length = 1, .block = block};
        report_damage(walk->musl->heap, finding,
                      reading->state == SLOT_OVERFLOWED
                          ? "The zero after this block was overwritten."
                          : "The size that musl keeps after this block was overwritten, so the block may be "
                            "smaller than shown.");
        walk->overflowing = true;
    } else if (!walk->overflowing) {
        report_header(walk, reading->damage, sizeof(struct block_header), block, "header");
    }
}

/* The room that a strongly aligned block leaves around itself is mostly never touched. */
static uint64_t untouched_bytes(const struct target *target, uint64_t start, uint64_t end)
{
    if (!target->knows_residency || target_is_missing(target, start, end))
        return 0;
    return end - start - target_resident_bytes(target, start, end);
}

static void book_group(struct walk *walk, struct heap_accounts *total);

/* Returns the bytes of the slot that a nested group has booked. */
static uint64_t book_slot(struct walk *walk, const struct group_view *view, unsigned index,
                          struct heap_accounts *accounts, struct heap_accounts *total)
{
    struct musl *musl = walk->musl;
    const struct group *group = view->group, *inner = next_group(walk);
    uint64_t start = slot_start(group, index), end = start + group->stride;
    bool is_free = group->free_slots >> index & 1;
    if (!is_free && inner && inner->is_nested && inner->start >= start && inner->end <= end &&
        inner->size_class < group->size_class) {
        book_group(walk, total);
        return inner->end - inner->start;
    }

    struct slot_reading reading = {SLOT_FREED, start, group->stride - sizeof(struct block_header), 0};
    if (!is_free || musl->parts & HEAP_BLOCKS)
        reading = musl_read_slot(view, index);
    /* One that is in use but marked as freed is on its way into or out of the program's hands. */
    is_free |= reading.state == SLOT_FREED;
    struct block_record block = {reading.address, reading.size, .state = is_free ? BLOCK_FREE : BLOCK_LIVE};
    if (is_free) {
        heap_book_unused(musl->heap, accounts, start, end);
    } else {
        accounts->live_blocks++;
        accounts->live += block.size;
        check_block(walk, group, index, &reading, block);
        /* Until malloc has written the header it holds only the record, and zeros read as a block that fills
         * its slot. */
        if ((reading.state != SLOT_SOUND || block.size + sizeof(struct block_header) == group->stride) &&
            activity_touches(&musl->activity, group->record, group->record))
            g_array_append_val(musl->heap->in_flight, block.address);
        if (group->size_class == MUSL_CLASS_OF_MAPPED)
            accounts->released += untouched_bytes(musl->target, start, block.address) +
                                  untouched_bytes(musl->target, block.address + block.size, end);
    }
    if (musl->parts & HEAP_BLOCKS)
        heap_add_block(musl->heap, &(struct heap_block){block.address, block.size,
                                                        .place = is_free ? PLACE_FREE : PLACE_LIVE});
    walk->last = block;
    walk->last_end = end - sizeof(struct block_header);
    return 0;
}

/* Returns how many of its slots have ever been in use. */
static unsigned check_group_header(struct walk *walk, const struct group *group)
{
    const struct group_header *header = RECORD_AT(walk->musl->target, struct group_header, group->start);
    if (!header)
        return group->slot_count;
    if (header->record != group->record) {
        if (!walk->overflowing && !is_changing(walk, group, group->start, group->start + MUSL_UNIT))
            report_header(walk, group->start, sizeof header->record, (struct block_record){0},
                          "group's header");
        return group->slot_count;
    }
    walk->overflowing = false;
    return (header->last_active & GROUP_LAST_SLOT_MASK) + 1;
}

/* Books the next group, and those inside it.  Their classes are smaller, which bounds the depth. */
static void book_group(struct walk *walk, struct heap_accounts *total)
{
    struct heap_model *heap = walk->musl->heap;
    const struct group *group = next_group(walk);
    struct group_view view = {heap->target, group,
                              target_bytes(heap->target, group->start, group->end - group->start)};
    struct heap_accounts accounts = {0};
    uint64_t nested = 0;
    unsigned used = check_group_header(walk, group);
    walk->next++;
    for (unsigned index = 0; index < group->slot_count; index++) {
        if (index >= used && group->free_slots >> index & 1)
            heap_book_unused(heap, &accounts, slot_start(group, index), slot_start(group, index + 1));
        else
            nested += book_slot(walk, &view, index, &accounts, total);
    }
    accounts.overhead = group->end - group->start - nested - heap_held(&accounts) - accounts.released;
    if (accounts.live_blocks > 0 || nested > 0)
        accounts.scattered = accounts.free;
    ledger_add_class(heap,
                     group->size_class < MUSL_CLASSES
                         ? musl_class_size(group->size_class) - sizeof(struct block_header)
                         : ledger_large_class(group->stride),
                     &accounts);
    heap_accounts_add(total, &accounts);
}

static void skip_group(struct walk *walk, const struct group *group)
{
    if (group->is_nested && walk->musl->heap->gaps->len > 0)
        heap_add_gap(walk->musl->heap, "Groups inside those that were not found are left out.");
    else
        musl_lose_group(walk->musl, group->record,
                        group->is_nested ? "It is in no slot of a larger group."
                                         : "It overlaps another group.");
    walk->next++;
}

void musl_walk(struct musl *musl)
{
    g_auto(Progress) progress = progress_start("Walking the heap", musl->groups->len);
    struct walk walk = {.musl = musl};
    uint64_t booked = 0;
    for (const struct group *group; (group = next_group(&walk));) {
        if (group->is_nested || group->start < booked) {
            skip_group(&walk, group);
            continue;
        }
        bool is_mapped = group->size_class == MUSL_CLASS_OF_MAPPED;
        struct heap_region region = {group->start, group->end, is_mapped ? REGION_MAPPED : REGION_HEAP,
                                     .arena = is_mapped ? NO_ARENA : 0};
        book_group(&walk, &region.accounts);
        ledger_add_region(musl->heap, &region);
        ledger_check_present(musl->heap, group->start, group->end);
        booked = group->end;
        if (walk.next % GROUPS_PER_UPDATE == 0)
            progress_update(&progress, walk.next);
    }
}

/* Lists mallocng's groups, from the areas that hold their records. */
#include "cli/heaps/musl/state.h"
#include "cli/heaps/slabs/ledger.h"

uint64_t musl_class_size(unsigned size_class)
{
    static const uint16_t units[MUSL_CLASSES] = {
        1,   2,   3,   4,    5,    6,    7,    8,    9,    10,   12,   15,   18,   20,   25,   31,
        36,  42,  50,  63,   72,   84,   102,  127,  146,  170,  204,  255,  292,  340,  409,  511,
        584, 682, 818, 1023, 1169, 1364, 1637, 2047, 2340, 2730, 3276, 4095, 4680, 5460, 6552, 8191,
    };
    return units[size_class] * MUSL_UNIT;
}

void musl_lose_group(struct musl *musl, uint64_t record, const char *problem)
{
    if (activity_touches(&musl->activity, record, record + sizeof(struct group_record) - 1)) {
        note_half_done(musl->heap);
        return;
    }
    report_bad_record(musl->heap, record, 0, "group", problem);
    heap_add_gap(musl->heap, "The blocks of a damaged group are left out.");
}

static bool unpack(const struct group_record *record, struct group *group)
{
    uint64_t mapped = record->bits >> GROUP_PAGES_SHIFT;
    if (record->group % MUSL_UNIT != 0 || record->group >= ADDRESS_LIMIT ||
        mapped >= ADDRESS_LIMIT / MUSL_PAGE)
        return false;
    mapped *= MUSL_PAGE;
    group->start = record->group;
    group->free_slots = record->available | record->freed;
    group->slot_count = (record->bits & GROUP_LAST_SLOT_MASK) + 1;
    group->size_class = record->bits >> GROUP_CLASS_SHIFT & GROUP_CLASS_MASK;
    group->is_nested = mapped == 0 && record->bits & GROUP_IS_FREEABLE;

    bool fills_mapping = mapped != 0 && group->slot_count == 1;
    if (group->size_class >= MUSL_CLASSES && !(fills_mapping && group->size_class == MUSL_CLASS_OF_MAPPED))
        return false;
    group->stride = fills_mapping ? mapped - MUSL_UNIT : musl_class_size(group->size_class);
    uint64_t needed = MUSL_UNIT + group->slot_count * group->stride;
    group->end = group->start + MAX(needed, mapped);
    return (mapped == 0 || (needed <= mapped && group->start % MUSL_PAGE == 0)) &&
           (uint64_t)group->free_slots >> group->slot_count == 0;
}

static void read_record(struct musl *musl, const struct group_record *record, uint64_t address)
{
    struct group group = {.record = address};
    if (!unpack(record, &group)) {
        musl_lose_group(musl, address, "Its size, class and count of slots do not fit together.");
        return;
    }
    /* While realloc moves a mapping, the record names the old place, which another group may have taken. */
    const struct group_header *header = RECORD_AT(musl->target, struct group_header, group.start);
    if ((!header || header->record != address) &&
        activity_touches(&musl->activity, address, address + sizeof *record - 1))
        note_half_done(musl->heap);
    else if (!target_segment_at(musl->target, group.start) && musl->target->complete)
        musl_lose_group(musl, address, "Its memory is not mapped.");
    else
        g_array_append_val(musl->groups, group);
}

void musl_read_records(struct musl *musl)
{
    const struct musl_context *context = RECORD_AT(musl->target, struct musl_context, musl->context);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    uint64_t link = musl->context + offsetof(struct musl_context, first_area);
    for (uint64_t address; (address = word_at(musl->target, link)) != 0;
         link = address + offsetof(struct record_area, next)) {
        const struct record_area *area = RECORD_AT(musl->target, struct record_area, address);
        if (!area && !musl->target->complete) {
            note_missing_records(musl->heap);
            break;
        }
        /* A new area is linked in before it is signed. */
        if (area && area->secret == 0 && area->next == 0 && activity_any(&musl->activity))
            break;
        if (!area || address % MUSL_PAGE != 0 || area->secret != context->secret ||
            !g_hash_table_add(seen, GSIZE_TO_POINTER(address))) {
            report_bad_record(musl->heap, link, 0, "list of areas", "It leads to no new page of records.");
            heap_add_gap(musl->heap, "The groups in areas that were not found are left out.");
            break;
        }
        for (size_t i = 0; i < RECORDS_PER_AREA; i++)
            if (area->records[i].group != 0)
                read_record(musl, &area->records[i],
                            address + offsetof(struct record_area, records) + i * sizeof *area->records);
        ledger_add_region(musl->heap, &(struct heap_region){address, address + MUSL_PAGE, REGION_HEAP,
                                                            .accounts.overhead = MUSL_PAGE});
    }
    g_array_sort(musl->groups, compare_starts);
}

#include "cli/heaps/slabs/slabs.h"

#include "cli/base/array.h"
#include "cli/base/progress.h"
#include "cli/heaps/slabs/ledger.h"

enum { SLABS_PER_UPDATE = 1024 };

_Static_assert(PLACE_LIVE == 0, "new places are zeros");

void slabs_init(struct slabs *slabs)
{
    *slabs = (struct slabs){.table = g_array_new(FALSE, FALSE, sizeof(struct slab))};
}

void slabs_clear(struct slabs *slabs)
{
    g_array_unref(slabs->table);
    g_free(slabs->places);
}

void slabs_add(struct slabs *slabs, const struct slab *slab)
{
    struct slab added = *slab;
    added.first_place = slabs->slot_count;
    slabs->slot_count += slab->slot_count;
    g_array_append_val(slabs->table, added);
}

void slabs_make_places(struct slabs *slabs)
{
    slabs->places = ARRAY_OF(uint8_t, slabs->slot_count);
}

struct slot slabs_find(const struct slabs *slabs, const struct slab *likely, uint64_t address)
{
    const struct slab *slab = likely && address >= likely->start && address < likely->end
                                  ? likely
                                  : RANGE_AT(slabs->table, struct slab, address);
    if (!slab || address < slab->first || address - slab->first >= slab->slot_count * slab->slot_size)
        return (struct slot){0};
    uint64_t index = (address - slab->first) / slab->slot_size;
    return (struct slot){slab, slab->first + index * slab->slot_size, slab_places(slabs, slab) + index};
}

struct block_record slot_block(struct slot slot)
{
    if (!slot.slab)
        return (struct block_record){.state = BLOCK_NONE};
    return (struct block_record){
        .address = slot.address,
        .size = slot.slab->slot_size,
        .state = *slot.place == PLACE_LIVE ? BLOCK_LIVE : BLOCK_FREE,
        .arena = slot.slab->arena,
    };
}

/* Books `count` slots from `address` on, all in the same place. */
static void book_run(struct heap_model *heap, const struct slab *slab, uint64_t address, uint32_t count,
                     unsigned place, struct heap_accounts *accounts)
{
    uint64_t bytes = count * slab->slot_size;
    if (place == PLACE_LIVE) {
        accounts->live_blocks += count;
        accounts->live += bytes;
    } else if (place == PLACE_FREE) {
        heap_book_unused(heap, accounts, address, address + bytes);
    } else if (place != PLACE_INTERNAL) {
        accounts->cached_blocks += count;
        accounts->cached += bytes;
    }
}

static struct heap_accounts book_slots(struct heap_model *heap, const struct slab *slab,
                                       const uint8_t *places)
{
    struct heap_accounts accounts = {0};
    for (uint32_t first = 0, end = 0; first < slab->slot_count; first = end) {
        while (end < slab->slot_count && places[end] == places[first])
            end++;
        book_run(heap, slab, slab->first + first * slab->slot_size, end - first, places[first], &accounts);
    }
    accounts.overhead = slab->end - slab->start - heap_held(&accounts) - accounts.released;
    if (accounts.live_blocks > 0)
        accounts.scattered = accounts.free;
    if (slab->use == SLAB_SMALL)
        ledger_add_class(heap, slab->slot_size, &accounts);
    else if (places[0] != PLACE_INTERNAL)
        ledger_add_class(heap, ledger_large_class(slab->slot_size), &accounts);
    ledger_check_present(heap, slab->start, slab->end);
    return accounts;
}

static void list_blocks(struct heap_model *heap, const struct slab *slab, const uint8_t *places)
{
    if (slab->use == SLAB_IDLE)
        heap_add_block(heap, &(struct heap_block){slab->start, slab->end - slab->start, .place = PLACE_FREE});
    struct heap_block block = {slab->first, .size = slab->slot_size};
    for (uint32_t index = 0; index < slab->slot_count; index++, block.address += block.size) {
        block.place = places[index];
        if (block.place != PLACE_INTERNAL)
            heap_add_block(heap, &block);
    }
}

void slabs_book(const struct slabs *slabs, struct heap_model *heap, unsigned parts)
{
    g_auto(Progress) progress = progress_start("Walking the heap", slabs->table->len);
    for (guint i = 0; i < slabs->table->len; i++) {
        const struct slab *slab = slabs_get(slabs, i);
        struct heap_region region = {slab->start, slab->end, REGION_HEAP, .arena = slab->arena};
        if (slab->use == SLAB_SMALL || slab->use == SLAB_LARGE)
            region.accounts = book_slots(heap, slab, slab_places(slabs, slab));
        else if (slab->use == SLAB_UNREADABLE)
            region.accounts.unknown = slab->end - slab->start;
        else if (slab->use == SLAB_IDLE || heap->target->knows_residency)
            heap_book_unused(heap, &region.accounts, slab->start, slab->end);
        else
            region.accounts.released = slab->end - slab->start;
        ledger_add_region(heap, &region);
        if (parts & HEAP_BLOCKS)
            list_blocks(heap, slab, slab_places(slabs, slab));
        if (i % SLABS_PER_UPDATE == 0)
            progress_update(&progress, i);
    }
}

void slabs_list_in_flight(const struct slabs *slabs, struct heap_model *heap, struct activity *activity)
{
    for (guint i = 0; activity->inside_count > 0 && i < slabs->table->len; i++) {
        const struct slab *slab = slabs_get(slabs, i);
        if (slab->use == SLAB_LARGE && *slab_places(slabs, slab) == PLACE_LIVE &&
            activity_touches(activity, slab->record, slab->record))
            g_array_append_vals(heap->in_flight, &slab->first, 1);
    }
}

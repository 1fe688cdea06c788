#include "cli/heaps/blocks.h"

#include "cli/base/array.h"

enum {
    FINE_STEP_SHIFT = 3,
    COARSE_STEP_SHIFT = 4,
    /* Added to the distance of a free block: a stray pointer more likely came from a live one. */
    FREE_BLOCK_PENALTY = 16,
    FIRST_CAPACITY = 1 << 16,
    /* A wider gap between starts opens a new zone, which bounds the cells that one block can cost. */
    ZONE_GAP = 128 << 10,
};

struct column {
    void **array;
    size_t width;
    bool optional;
};

enum { COLUMNS = 6 };

static void list_columns(struct blocks *blocks, struct column columns[COLUMNS])
{
    columns[0] = (struct column){(void **)&blocks->addresses, sizeof *blocks->addresses, false};
    columns[1] = (struct column){(void **)&blocks->sizes, sizeof *blocks->sizes, false};
    columns[2] = (struct column){(void **)&blocks->tags, sizeof *blocks->tags, false};
    columns[3] = (struct column){(void **)&blocks->allocated_at, sizeof *blocks->allocated_at, true};
    columns[4] = (struct column){(void **)&blocks->freed_at, sizeof *blocks->freed_at, true};
    columns[5] = (struct column){(void **)&blocks->contexts, sizeof *blocks->contexts, true};
}

static bool resize(const struct column *column, size_t from, size_t to)
{
    if (column->optional && !*column->array)
        return true;
    void *moved = array_remap(*column->array, from * column->width, to * column->width);
    if (!moved && to != 0)
        return false;
    *column->array = moved;
    return true;
}

static bool grow(struct blocks *blocks)
{
    struct column columns[COLUMNS];
    list_columns(blocks, columns);
    size_t capacity = MAX(FIRST_CAPACITY, blocks->capacity * 2);
    if (capacity >= NO_BLOCK)
        return false;
    for (size_t i = 0; i < COLUMNS; i++) {
        if (resize(&columns[i], blocks->capacity, capacity))
            continue;
        while (i--)
            resize(&columns[i], capacity, blocks->capacity);
        return false;
    }
    blocks->capacity = capacity;
    return true;
}

static bool set_optional(const struct blocks *blocks, uint32_t **array, uint32_t value)
{
    if (!*array && value != 0 && !(*array = array_remap(NULL, 0, blocks->capacity * sizeof **array)))
        return false;
    /* Skip a store that changes nothing, so that pages of zeros are never made resident. */
    if (*array && (*array)[blocks->count] != value)
        (*array)[blocks->count] = value;
    return true;
}

static bool follows_last(const struct blocks *blocks, uint64_t address)
{
    if (blocks->count == 0)
        return true;
    uint64_t last = blocks->addresses[blocks->count - 1];
    return address >> FINE_STEP_SHIFT > last >> FINE_STEP_SHIFT &&
           address - last >= blocks_size(blocks, blocks->count - 1);
}

bool blocks_add(struct blocks *blocks, const struct heap_block *block)
{
    if (block->size >= UINT64_MAX - block->address || !follows_last(blocks, block->address))
        return false;
    if (blocks->count == blocks->capacity && !grow(blocks))
        return false;
    if (!set_optional(blocks, &blocks->allocated_at, block->allocated_at) ||
        !set_optional(blocks, &blocks->freed_at, block->freed_at) ||
        !set_optional(blocks, &blocks->contexts, block->context))
        return false;

    uint32_t index = blocks->count++;
    blocks->addresses[index] = block->address;
    blocks->sizes[index] = (uint32_t)MIN(block->size, BLOCK_SIZE_HUGE);
    blocks->tags[index] = (uint8_t)(block->place | block->family << BLOCK_FAMILY_SHIFT);
    if (block->size >= BLOCK_SIZE_HUGE) {
        if (!blocks->huge)
            blocks->huge = g_hash_table_new(NULL, NULL);
        g_hash_table_insert(blocks->huge, GUINT_TO_POINTER(index), GSIZE_TO_POINTER(block->size));
    }
    return true;
}

uint64_t blocks_huge_size(const struct blocks *blocks, uint32_t index)
{
    return GPOINTER_TO_SIZE(g_hash_table_lookup(blocks->huge, GUINT_TO_POINTER(index)));
}

struct heap_block blocks_get(const struct blocks *blocks, uint32_t index)
{
    return (struct heap_block){
        .address = blocks->addresses[index],
        .size = blocks_size(blocks, index),
        .allocated_at = blocks_site(blocks, index),
        .freed_at = blocks->freed_at ? blocks->freed_at[index] : 0,
        .context = blocks->contexts ? blocks->contexts[index] : 0,
        .place = blocks->tags[index] & BLOCK_PLACE_MASK,
        .family = blocks->tags[index] >> BLOCK_FAMILY_SHIFT,
    };
}

static uint64_t distance_to(const struct blocks *blocks, uint32_t block, uint64_t address)
{
    uint64_t start = blocks->addresses[block];
    uint64_t distance = address < start ? start - address : address - start - blocks_size(blocks, block);
    return blocks_is_live(blocks, block) ? distance : MIN(distance, UINT32_MAX) + FREE_BLOCK_PENALTY;
}

uint32_t blocks_nearest(const struct blocks *blocks, uint64_t address, uint64_t reach)
{
    uint32_t below = blocks_at_or_below(blocks, address), above = below == NO_BLOCK ? 0 : below + 1;
    uint64_t after = below != NO_BLOCK ? distance_to(blocks, below, address) : UINT64_MAX;
    uint64_t before = above < blocks->count ? distance_to(blocks, above, address) : UINT64_MAX;
    return MIN(after, before) > reach ? NO_BLOCK : after <= before ? below : above;
}

/* Most heaps have no 8-byte blocks, and get by with half the bitmap. */
static unsigned choose_step_shift(const struct blocks *blocks)
{
    for (uint32_t i = 1; i < blocks->count; i++)
        if (blocks->addresses[i] >> COARSE_STEP_SHIFT == blocks->addresses[i - 1] >> COARSE_STEP_SHIFT)
            return FINE_STEP_SHIFT;
    return COARSE_STEP_SHIFT;
}

/* Returns how many cells the zones need. */
static uint64_t lay_out_zones(struct blocks *blocks)
{
    GArray *zones = g_array_new(FALSE, FALSE, sizeof(struct block_zone));
    unsigned cell_shift = blocks->step_shift + BLOCK_CELL_SHIFT;
    uint64_t cells = 0;
    for (uint32_t first = 0, last = 0; first < blocks->count; first = ++last) {
        while (last + 1 < blocks->count && blocks->addresses[last + 1] - blocks->addresses[last] <= ZONE_GAP)
            last++;
        struct block_zone zone = {blocks->addresses[first] >> cell_shift << cell_shift, cells, 0};
        zone.cell_count = ((blocks->addresses[last] - zone.base) >> cell_shift) + 1;
        cells += zone.cell_count;
        g_array_append_val(zones, zone);
    }
    blocks->zone_count = zones->len;
    blocks->zones = (struct block_zone *)(void *)g_array_free(zones, FALSE);
    return cells;
}

void blocks_index(struct blocks *blocks)
{
    if (blocks->count == 0)
        return;
    uint32_t last = blocks->count - 1;
    blocks->lowest = blocks->addresses[0];
    blocks->extent = blocks->addresses[last] + blocks_size(blocks, last) + 1 - blocks->lowest;
    blocks->step_shift = choose_step_shift(blocks);
    unsigned cell_shift = blocks->step_shift + BLOCK_CELL_SHIFT;
    blocks->cells = g_new(struct block_cell, lay_out_zones(blocks));

    uint32_t next = 0;
    for (const struct block_zone *zone = blocks->zones; zone < blocks->zones + blocks->zone_count; zone++) {
        for (uint64_t number = 0; number < zone->cell_count; number++) {
            struct block_cell cell = {.before = next};
            while (next <= last && (blocks->addresses[next] - zone->base) >> cell_shift == number)
                cell.starts |= UINT64_C(1) << ((blocks->addresses[next++] >> blocks->step_shift) & 63);
            blocks->cells[zone->first_cell + number] = cell;
        }
    }
}

void blocks_clear(struct blocks *blocks)
{
    struct column columns[COLUMNS];
    list_columns(blocks, columns);
    for (size_t i = 0; i < COLUMNS && blocks->capacity > 0; i++)
        resize(&columns[i], blocks->capacity, 0);
    g_free(blocks->zones);
    g_free(blocks->cells);
    if (blocks->huge)
        g_hash_table_unref(blocks->huge);
    *blocks = (struct blocks){0};
}

const char *block_place_name(enum block_place place)
{
    static const char *const names[PLACES] = {"live", "free", "tcache", "fastbin", "cached"};
    return names[place];
}

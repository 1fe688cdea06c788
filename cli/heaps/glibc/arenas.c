/* Finds arenas with no symbols.  An empty bin points to itself, and the last bin is always empty, so an
 * arena's body has a signature; the ring of `next` pointers then tells how long its head is. */
#include "cli/heaps/glibc/state.h"
#include "cli/heaps/libc.h"

enum {
    MAX_ARENAS = 1 << 15,
    MAX_MAIN_ARENAS = 16, /* one for each of the loader's namespaces */
    MAX_ODD_BINS = 4,     /* damaged or half updated */
    MAX_THREADS_IN_OLD_ARENA = 4096,
};

static const unsigned head_sizes[] = {HEAD_WITH_FASTBIN_FLAG, HEAD_WITH_FASTBINS, HEAD_WITHOUT_FASTBINS};

/* What a bin's links hold when it is empty. */
static uint64_t bin_address(uint64_t body, size_t bin)
{
    return body + offsetof(struct arena_body, bins) + bin * sizeof(struct links) - CHUNK_HEADER;
}

static bool links_to(const struct links *links, uint64_t address)
{
    return links->forward == address && links->back == address;
}

static bool could_be_chunk(uint64_t address)
{
    return address >= SMALLEST_PAGE && is_aligned(address, CHUNK_ALIGNMENT);
}

static const struct arena_body *body_at(const struct glibc *glibc, uint64_t address)
{
    const struct arena_body *body = GLIBC_VIEW(glibc, struct arena_body, address);
    if (!body || !links_to(&body->bins[BINS - 1], bin_address(address, BINS - 1)))
        return NULL;
    /* If the bin map looks like one more empty bin, this is an arena seen from too low an address. */
    if (body->bin_map[0] == (uint32_t)bin_address(address, BINS) && body->bin_map[2] == body->bin_map[0])
        return NULL;
    unsigned odd = 0;
    for (size_t bin = 0; bin < BINS && odd <= MAX_ODD_BINS; bin++) {
        const struct links *links = &body->bins[bin];
        odd += !links_to(links, bin_address(address, bin)) &&
               !(could_be_chunk(links->forward) && could_be_chunk(links->back));
    }
    return odd <= MAX_ODD_BINS ? body : NULL;
}

static bool follows_heap_info(uint64_t address)
{
    return address % HEAP_ALIGNMENT == HEAP_INFO_SHORT || address % HEAP_ALIGNMENT == HEAP_INFO_LONG;
}

/* The length of the head of the arena at `address`, or 0 if there is no arena. */
static unsigned measure_head(const struct glibc *glibc, uint64_t address)
{
    for (size_t i = 0; i < COUNT_OF(head_sizes); i++)
        if (body_at(glibc, address + head_sizes[i]))
            return head_sizes[i];
    return 0;
}

static void learn_traits(struct glibc *glibc, unsigned head, const struct arena_body *body)
{
    if (glibc->traits.arena_head != 0)
        return;
    glibc->traits.arena_head = head;
    /* Before 2.23 there is no attached_threads, so the tail starts with system_mem: whole pages, or zero. */
    glibc->traits.counts_threads = head != HEAD_WITH_FASTBINS || (body->tail[0] < MAX_THREADS_IN_OLD_ARENA &&
                                                                  (body->tail[0] | body->tail[1]) != 0);
}

static struct arena *add_arena(struct glibc *glibc, uint64_t address, unsigned head)
{
    struct arena *arena = g_new(struct arena, 1);
    *arena = (struct arena){.id = glibc->arenas->len, .address = address};
    if (head != 0 && (arena->head = GLIBC_VIEW(glibc, struct arena_head, address)))
        arena->body = GLIBC_VIEW(glibc, struct arena_body, address + head);
    if (arena->body)
        learn_traits(glibc, head, arena->body);
    g_ptr_array_add(glibc->arenas, arena);
    if (address != 0)
        g_hash_table_insert(glibc->arena_places, GSIZE_TO_POINTER(address), arena);
    return arena;
}

struct arena *glibc_adopt_arena(struct glibc *glibc, uint64_t address)
{
    struct arena *arena = g_hash_table_lookup(glibc->arena_places, GSIZE_TO_POINTER(address));
    if (arena || !follows_heap_info(address) || glibc->arenas->len >= MAX_ARENAS)
        return arena;
    unsigned head = measure_head(glibc, address);
    if (head != 0 && glibc->traits.arena_head != 0 && head != glibc->traits.arena_head)
        return NULL;
    if (head == 0 && !target_is_missing(glibc->target, address, address + SMALLEST_PAGE))
        return NULL;
    glibc->traits.heap_info = (unsigned)(address % HEAP_ALIGNMENT);
    return add_arena(glibc, address, head);
}

struct arena *glibc_add_lost_main_arena(struct glibc *glibc)
{
    struct arena *arena = add_arena(glibc, 0, 0);
    arena->is_main = true;
    g_ptr_array_insert(glibc->arenas, 0, g_ptr_array_steal_index(glibc->arenas, arena->id));
    for (guint i = 0; i < glibc->arenas->len; i++)
        ((struct arena *)glibc->arenas->pdata[i])->id = i;
    return arena;
}

uint64_t glibc_system_memory(const struct glibc *glibc, const struct arena *arena)
{
    return arena->body->tail[glibc->traits.counts_threads];
}

/* New arenas join the ring at its front; numbering from its end keeps their ids the same in a later core. */
static void follow_ring(struct glibc *glibc, struct arena *main_arena)
{
    guint first = glibc->arenas->len;
    struct arena *arena = main_arena;
    for (arena->listed = true; arena->body && arena->body->next != main_arena->address;
         arena->listed = true) {
        struct arena *next = glibc_adopt_arena(glibc, arena->body->next);
        if (!next || next->listed) {
            glibc_suspect_record(
                glibc, arena, arena->address + glibc->traits.arena_head + offsetof(struct arena_body, next),
                "arena", "Its link to the next arena leads to none.");
            heap_add_gap(glibc->heap, "The list of arenas is broken, so some may be left out.");
            break;
        }
        arena = next;
    }
    struct arena **arenas = (struct arena **)glibc->arenas->pdata;
    for (guint low = first, high = glibc->arenas->len; low + 1 < high; low++) {
        struct arena *newer = arenas[low];
        arenas[low] = arenas[--high];
        arenas[high] = newer;
        arenas[low]->id = low;
        arenas[high]->id = high;
    }
}

static bool could_be_parameters(const struct mapping_counts *counts, const struct mapping_bytes *bytes)
{
    return counts->now >= 0 && counts->peak >= 0 &&
           (counts->fixed_threshold == 0 || counts->fixed_threshold == 1) &&
           is_aligned(bytes->now | bytes->peak, CHUNK_ALIGNMENT) && (counts->peak > 0 || bytes->peak == 0);
}

/* Finds malloc's parameters (mp_), which lie near the main arena.  They are recognised by the default
 * M_MMAP_MAX or, if the program has changed that, by the address of the heap's base. */
static struct parameters find_parameters(const struct glibc *glibc, const struct arena *arena)
{
    enum { REACH = 16 << 10 };
    uint64_t memory = glibc_system_memory(glibc, arena);
    const struct chunk_header *top = GLIBC_VIEW(glibc, struct chunk_header, arena->body->top);
    uint64_t likely_base = top ? arena->body->top + chunk_size(top->size) - memory : 0;
    struct parameters best = {0};
    for (uint64_t at = excess_over(arena->address, REACH); at < arena->address + REACH;
         at += sizeof(int32_t)) {
        const struct mapping_counts *counts = target_bytes(glibc->target, at, sizeof *counts);
        const struct mapping_bytes *bytes =
            GLIBC_VIEW(glibc, struct mapping_bytes, align_up(at + sizeof *counts, sizeof(uint64_t)));
        if (!counts || !bytes || !could_be_parameters(counts, bytes))
            continue;
        struct parameters found = {true, (uint64_t)counts->now, bytes->now,
                                   bytes->heap_base[bytes->heap_base[0] == 0]};
        if (memory == 0)
            found.heap_base = 0;
        else if (!target_segment_at(glibc->target, found.heap_base))
            continue;
        if (counts->limit == DEFAULT_MAPPED_LIMIT)
            return found;
        if (counts->fixed_threshold == 1 && found.heap_base != 0 && found.heap_base == likely_base)
            best = found;
    }
    return best;
}

/* The ring comes back to the main arena's first byte, at once or by way of arenas in heaps. */
static unsigned measure_main_head(const struct glibc *glibc, uint64_t address, const struct arena_body *body)
{
    for (size_t i = 0; i < COUNT_OF(head_sizes); i++)
        if (body->next == address - head_sizes[i])
            return head_sizes[i];
    return follows_heap_info(body->next) ? measure_head(glibc, body->next) : 0;
}

static void consider_main_arena(struct glibc *glibc, uint64_t address, unsigned *found)
{
    /* An arena at the start of a heap is not a main one. */
    if (address % HEAP_ALIGNMENT <= HEAP_INFO_LONG + HEAD_WITH_FASTBIN_FLAG)
        return;
    const struct arena_body *body = body_at(glibc, address);
    unsigned head = body ? measure_main_head(glibc, address, body) : 0;
    if (head == 0 || (glibc->traits.arena_head != 0 && head != glibc->traits.arena_head) ||
        !GLIBC_VIEW(glibc, struct arena_head, address - head))
        return;
    struct arena *arena = add_arena(glibc, address - head, head);
    arena->is_main = true;
    arena->parameters = find_parameters(glibc, arena);
    follow_ring(glibc, arena);
    ++*found;
}

static void scan_segment(struct glibc *glibc, const struct segment *segment, unsigned *found)
{
    uint64_t end;
    for (uint64_t start = segment->start; target_next_data(glibc->target, &start, &end, segment->end);
         start = end) {
        const uint64_t *words =
            is_aligned(start, sizeof *words) ? target_bytes(glibc->target, start, end - start) : NULL;
        for (size_t i = 0; words && i < (end - start) / sizeof *words && *found < MAX_MAIN_ARENAS; i++) {
            uint64_t at = start + i * sizeof *words;
            if (words[i] == at - CHUNK_HEADER)
                consider_main_arena(glibc, at - offsetof(struct arena_body, bins[BINS - 1]), found);
        }
    }
}

void glibc_find_arenas(struct glibc *glibc)
{
    /* A main arena is in the data of glibc or of a static program, if the core says which memory that is. */
    const struct target *target = glibc->target;

    unsigned found = 0;
    for (size_t i = 0; i < target->segment_count; i++) {
        const struct segment *segment = &target->segments[i];
        bool is_data =
            segment->file && (target->module_count == 0 || target_module_at(target, segment->start));
        if ((segment->permissions & PERMIT_WRITE) && (is_data || !target->names_files))
            scan_segment(glibc, segment, &found);
    }
}

/* Before its first use, a main arena is zeros but for `next`, which points to its start. */
static bool is_blank_arena(const struct target *target, uint64_t link_address, uint64_t link,
                           void *context G_GNUC_UNUSED)
{
    for (size_t i = 0; i < COUNT_OF(head_sizes); i++) {
        if (link + head_sizes[i] + offsetof(struct arena_body, next) != link_address)
            continue;
        uint64_t top;
        return target_word(target, link + head_sizes[i], &top) && top == 0;
    }
    return false;
}

bool glibc_is_unused(const struct target *target)
{
    return libc_search_data(target, libc_module(target), is_blank_arena, NULL);
}

const struct target_module *glibc_module(const struct glibc *glibc)
{
    const struct arena *arena = glibc->arenas->len > 0 ? glibc->arenas->pdata[0] : NULL;
    return arena && arena->is_main ? target_module_at(glibc->target, arena->address) : NULL;
}

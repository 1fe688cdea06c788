#include "libmcheck/guard/suspects.h"

#include "libmcheck/pages/settings.h"
#include "libmcheck/rt/unwind/stack.h"

enum {
    SMALLEST_PAGE = 4096,    /* a module moves by whole pages, so offsets in one are the same in every run */
    LEAST_PADDING = 4096,    /* for an overrun, since the canaries show only how it began */
    GUARDS_TO_CATCH = 20000, /* blocks, for each suspect: about a tenth of a second's worth */
    REMEMBERED = 1024,
};

static struct entry {
    struct suspect suspect;
    uint32_t guards_left;
    bool guards_before;
    bool is_superseded; /* it has one frame, and a later finding has shown the caller's */
} entries[MOST_SUSPECTS];

size_t suspect_count;

#define LOAD(field) __atomic_load_n(&(field), __ATOMIC_RELAXED)
#define STORE(field, value) __atomic_store_n(&(field), (value), __ATOMIC_RELAXED)

/* Acquire: pairs with the release in suspects_add. */
static struct entry *entries_end(void)
{
    return entries + __atomic_load_n(&suspect_count, __ATOMIC_ACQUIRE);
}

/* With its low bits cleared, where the cache keeps the stack's number. */
static uint64_t fingerprint_of(uint32_t stack)
{
    static uint64_t cache[REMEMBERED];
    const uint64_t number_mask = (UINT64_C(1) << STACK_NUMBER_BITS) - 1;
    uint64_t known = LOAD(cache[stack % REMEMBERED]);
    if ((known & number_mask) != stack)
        STORE(cache[stack % REMEMBERED], known = (stack_fingerprint(stack) & ~number_mask) | stack);
    return known & ~number_mask;
}

bool suspects_may_include(uintptr_t return_address)
{
    for (const struct entry *entry = entries, *end = entries_end(); entry < end; entry++)
        if (entry->suspect.page_offset == return_address % SMALLEST_PAGE)
            return true;
    return false;
}

bool suspects_want_quarantine(void)
{
    for (const struct entry *entry = entries, *end = entries_end(); entry < end; entry++)
        if (LOAD(entry->suspect.is_used_after_free))
            return true;
    return false;
}

struct precaution suspects_search(const struct caller *caller, size_t size, bool takes_guard)
{
    struct precaution precaution = {0};
    for (struct entry *entry = entries, *end = entries_end(); entry < end; entry++) {
        const struct suspect *suspect = &entry->suspect;
        if (suspect->page_offset != caller->ip % SMALLEST_PAGE || LOAD(entry->is_superseded) ||
            size < LOAD(suspect->smallest) || size > LOAD(suspect->largest) ||
            fingerprint_of(stack_capture(*caller, suspect->depth)) != suspect->fingerprint)
            continue;
        precaution.padding = max_size(precaution.padding, LOAD(suspect->padding));
        uint32_t guards_left = LOAD(entry->guards_left);
        if (takes_guard && guards_left > 0) {
            STORE(entry->guards_left, guards_left - 1);
            precaution.guard = true;
            precaution.guard_before = entry->guards_before;
        }
    }
    return precaution;
}

/* The innermost frames of the block's allocating stack, and how many there are: at most `most`. */
static uint32_t inner_stack(const struct block_record *block, unsigned most, unsigned *depth)
{
    struct stack_frame frames[SITE_DEPTH];
    uint32_t stack = 0;
    *depth = block->state != BLOCK_NONE ? stack_frames(block->allocated_at, frames, most) : 0;
    for (unsigned i = 0; i < *depth; i++)
        stack = stack_push(stack, frames[i].address);
    return stack;
}

bool suspect_from(const struct finding *finding, const struct block_record *block, struct suspect *suspect)
{
    bool is_overrun = finding->kind == FINDING_OVERFLOW || finding->kind == FINDING_UNDERFLOW;
    if (block->context != 0 || finding->access == ACCESS_READ ||
        !(is_overrun || finding->kind == FINDING_USE_AFTER_FREE))
        return false;
    unsigned depth;
    uint32_t stack = inner_stack(block, SITE_DEPTH, &depth);
    struct stack_frame first;
    if (stack_frames(stack, &first, 1) == 0)
        return false;
    size_t reach = max_size(excess_over(finding->address + finding->length, block->address + block->size),
                            excess_over(block->address, finding->address));
    *suspect = (struct suspect){
        .fingerprint = fingerprint_of(stack),
        .depth = depth,
        .page_offset = first.address % SMALLEST_PAGE,
        .smallest = depth > 1 ? 0 : block->size / 2,
        .largest = depth > 1 ? SIZE_MAX : 2 * block->size + MIN_ALIGNMENT,
        .padding = is_overrun ? clamp_size((size_t)2 << floor_log2(reach | 1), LEAST_PADDING, MOST_PADDING)
                              : PATTERN_SIZE,
        .is_used_after_free = !is_overrun,
    };
    return true;
}

/* A guard page cannot see a write that ends within the block's last aligned chunk. */
static bool guard_could_catch(const struct finding *finding)
{
    const struct block_record *block = &finding->block;
    return !(finding->flags & FINDING_AT_ACCESS) &&
           (finding->kind != FINDING_OVERFLOW || finding->flags & FINDING_RUNS_ON ||
            finding->neighbour.state != BLOCK_NONE ||
            finding->address + finding->length >
                block->address + align_up(block->size, settings.guard_alignment));
}

/* Sites that allocate through one wrapper share their first frame, so all of the suspect's are compared. */
static bool has_caught(const struct finding *finding, const struct suspect *suspect)
{
    unsigned depth;
    return finding && finding->flags & FINDING_AT_ACCESS &&
           fingerprint_of(inner_stack(&finding->block, suspect->depth, &depth)) == suspect->fingerprint;
}

static bool widen(struct suspect *known, const struct suspect *suspect)
{
    bool is_wider = suspect->smallest < known->smallest || suspect->largest > known->largest ||
                    suspect->padding > known->padding ||
                    suspect->is_used_after_free > known->is_used_after_free;
    STORE(known->is_used_after_free, known->is_used_after_free || suspect->is_used_after_free);
    STORE(known->smallest, min_size(known->smallest, suspect->smallest));
    STORE(known->largest, max_size(known->largest, suspect->largest));
    STORE(known->padding, max_size(known->padding, suspect->padding));
    return is_wider;
}

enum suspicion suspects_add(const struct suspect *suspect, const struct finding *finding)
{
    struct entry *same = NULL, *end = entries_end();
    for (struct entry *entry = entries; entry < end; entry++) {
        same = entry->suspect.fingerprint == suspect->fingerprint ? entry : same;
        if (entry->suspect.page_offset != suspect->page_offset)
            continue;
        if (entry->suspect.depth == 1 && suspect->depth > 1)
            STORE(entry->is_superseded, true);
        if (has_caught(finding, &entry->suspect))
            STORE(entry->guards_left, 0);
    }
    if (same)
        return widen(&same->suspect, suspect) ? SUSPICION_IS_NEW : SUSPICION_IS_KNOWN;
    if (end == entries + MOST_SUSPECTS)
        return SUSPICION_HAS_NO_ROOM;
    *end = (struct entry){.suspect = *suspect,
                          .guards_left = finding && guard_could_catch(finding) ? GUARDS_TO_CATCH : 0,
                          .guards_before = finding && finding->kind == FINDING_UNDERFLOW};
    __atomic_store_n(&suspect_count, suspect_count + 1, __ATOMIC_RELEASE);
    return SUSPICION_IS_NEW;
}

void suspects_inherit(const struct suspect *suspect)
{
    suspects_add(suspect, NULL);
    if (suspect_count <= MOST_INHERITED)
        return;
    suspect_count--;
    for (size_t i = 0; i < suspect_count; i++)
        entries[i] = entries[i + 1];
}

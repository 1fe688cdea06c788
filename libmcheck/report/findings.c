#include "libmcheck/report/findings.h"

#include "libmcheck/pages/root.h"
#include "libmcheck/pages/settings.h"
#include "libmcheck/rt/os/lock.h"
#include "libmcheck/rt/os/os.h"
#include "libmcheck/rt/unwind/stack.h"

enum { FRAMES_COMPARED = 32, BUCKETS = 1024, SPARES_AT_A_TIME = 256 };

/* An entry whose finding is not in the root record. */
struct spare {
    struct finding_entry entry;
    struct finding finding;
};

static struct finding_entry root_entries[MAX_FINDINGS], *buckets[BUCKETS], *first, *last;
static struct spare *spares;
static size_t spares_left;

/* Over the innermost `*depth` frames, and sets that to how many there were.  Each address counts once, so
 * that the depth of a recursion makes no new bug. */
static uint64_t hash_stack(uint32_t stack, unsigned *depth)
{
    struct stack_frame frames[FRAMES_COMPARED];
    uint64_t hash = 0;
    *depth = stack_frames(stack, frames, (unsigned)min_size(*depth, FRAMES_COMPARED));
    for (unsigned i = 0; i < *depth; i++) {
        unsigned seen = 0;
        while (frames[seen].address != frames[i].address)
            seen++;
        if (seen == i)
            hash = (hash ^ hash >> 32 ^ frames[i].address) * 0x9e3779b97f4a7c15;
    }
    return hash;
}

/* In the frames that both have: a block's stack may have been cut short, or lost in a race. */
static bool stacks_agree(uint32_t a, uint32_t b)
{
    unsigned depth_a = FRAMES_COMPARED, depth_b = FRAMES_COMPARED;
    if (a == b || hash_stack(a, &depth_a) == hash_stack(b, &depth_b))
        return true;
    depth_a = depth_b = (unsigned)min_size(depth_a, depth_b);
    return hash_stack(a, &depth_a) == hash_stack(b, &depth_b);
}

/* Equal for findings that are the same bug. */
static uint64_t hash_finding(const struct finding *finding)
{
    bool at_access = finding_is_identified_by(finding, STACK_FOUND);
    unsigned depth = at_access ? FRAMES_COMPARED : settings.whole_stacks ? settings.stack_depth : 1;
    return hash_stack(at_access ? finding->stack : finding->block.allocated_at, &depth) >> 16;
}

/* With no symbols to show which frames are wrappers, all of them count.  The CLI merges further. */
static bool is_same_bug(const struct finding *a, const struct finding *b)
{
    if (a->kind != b->kind || (a->flags ^ b->flags) & IDENTIFYING_FLAGS)
        return false;
    /* Damage that a libc call came upon is found again by free, which is where a baseline may know it. */
    if ((a->moment == MOMENT_STRING_CALL) != (b->moment == MOMENT_STRING_CALL))
        return false;
    for (enum stack_role role = 0; role < STACK_ROLES; role++)
        if (finding_is_identified_by(a, role) &&
            !stacks_agree(finding_stack(a, role), finding_stack(b, role)))
            return false;
    return true;
}

static struct finding_entry *store(const struct finding *finding, bool is_suppressed, bool may_overflow)
{
    uint32_t index = root.finding_count;
    if (!is_suppressed && index < MAX_FINDINGS) {
        root.findings[index] = *finding;
        root_entries[index] = (struct finding_entry){.finding = &root.findings[index]};
        __atomic_store_n(&root.finding_count, index + 1, __ATOMIC_RELEASE); /* for readers with no lock */
        return &root_entries[index];
    }
    root.findings_dropped += !is_suppressed;
    if (!may_overflow)
        return NULL;
    if (spares_left == 0 && (spares = os_map_internal(SPARES_AT_A_TIME * sizeof *spares)))
        spares_left = SPARES_AT_A_TIME;
    if (!spares)
        return NULL;
    struct spare *spare = &spares[--spares_left];
    *spare = (struct spare){{.finding = &spare->finding, .is_suppressed = is_suppressed}, *finding};
    return &spare->entry;
}

struct finding_entry *findings_enter(const struct finding *finding, bool is_suppressed, bool may_overflow,
                                     bool *is_new)
{
    uint64_t hash = hash_finding(finding);
    lock_rank(RANK_FINDINGS);
    struct finding_entry **link = &buckets[hash % BUCKETS];
    while (*link && !((*link)->hash == hash && (*link)->is_suppressed == is_suppressed &&
                      is_same_bug((*link)->finding, finding)))
        link = &(*link)->next_in_bucket;
    struct finding_entry *entry = *link;
    *is_new = !entry;
    if (entry) {
        entry->finding->count++;
    } else if ((entry = store(finding, is_suppressed, may_overflow))) {
        entry->hash = hash;
        *(last ? &last->next : &first) = entry;
        *link = last = entry;
    }
    unlock_rank(RANK_FINDINGS);
    return entry;
}

signal_mask findings_hold(void)
{
    signal_mask mask = signals_block_asynchronous();
    lock_rank(RANK_FINDINGS);
    return mask;
}

void findings_release(signal_mask mask)
{
    unlock_rank(RANK_FINDINGS);
    signals_restore(mask);
}

struct finding_entry *findings_next(const struct finding_entry *entry)
{
    signal_mask mask = findings_hold();
    struct finding_entry *next = entry ? entry->next : first;
    findings_release(mask);
    return next;
}

void findings_read(const struct finding_entry *entry, struct finding *finding)
{
    signal_mask mask = findings_hold();
    *finding = *entry->finding;
    findings_release(mask);
}

void findings_note_arena(struct finding_entry *entry, unsigned arena)
{
    lock_rank(RANK_FINDINGS);
    entry->finding->arena = (uint16_t)arena;
    entry->finding->flags |= FINDING_MARKED_ARENA;
    unlock_rank(RANK_FINDINGS);
}

void findings_forget(void)
{
    if (!first)
        return;
    for (const struct finding_entry *entry = first; entry; entry = entry->next)
        buckets[entry->hash % BUCKETS] = NULL;
    first = last = NULL;
    root.finding_count = 0;
    root.findings_dropped = 0;
}

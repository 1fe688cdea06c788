#include "libmcheck/report/findings.h"

#include "libmcheck/heap/root.h"
#include "libmcheck/rt/os/lock.h"
#include "libmcheck/rt/unwind/stack.h"

enum { FRAMES_COMPARED = 4 };

static struct lock table_lock;

void findings_lock(void)
{
    lock(&table_lock, RANK_FINDINGS);
}

void findings_unlock(void)
{
    unlock(&table_lock, RANK_FINDINGS);
}

/* One site may be recorded to several depths, and recursion gives one bug many outer frames. */
static bool same_place(uint32_t a, uint32_t b)
{
    if (a == b || a == 0 || b == 0)
        return a == b;
    struct stack_frame of_a[FRAMES_COMPARED], of_b[FRAMES_COMPARED];
    size_t count = min_size(stack_frames(a, of_a, FRAMES_COMPARED), stack_frames(b, of_b, FRAMES_COMPARED));
    for (size_t i = 0; i < count; i++)
        if (of_a[i].address != of_b[i].address)
            return false;
    return true;
}

static bool repeats(const struct finding *known, const struct finding *finding)
{
    if (known->kind != finding->kind || (known->flags ^ finding->flags) & FINDING_AT_ACCESS)
        return false;
    /* Where damage was found later says nothing about which bug did it. */
    if (finding->flags & FINDING_AT_ACCESS)
        return same_place(known->stack, finding->stack);
    return same_place(known->block.allocated_at, finding->block.allocated_at) &&
           same_place(known->block.freed_at, finding->block.freed_at);
}

enum novelty findings_enter(const struct finding *finding, uint32_t *index)
{
    enum novelty novelty = FINDING_IS_REPEAT;
    findings_lock();
    for (*index = 0; *index < root.finding_count && !repeats(&root.findings[*index], finding);)
        ++*index;
    if (*index < root.finding_count) {
        root.findings[*index].count++;
    } else if (*index < MAX_FINDINGS) {
        root.findings[*index] = *finding;
        __atomic_store_n(&root.finding_count, *index + 1, __ATOMIC_RELEASE); /* for a reader outside */
        novelty = FINDING_IS_NEW;
    } else {
        root.findings_dropped++;
        novelty = FINDING_IS_DROPPED;
    }
    findings_unlock();
    return novelty;
}

bool findings_get(uint32_t index, struct finding *finding)
{
    findings_lock();
    bool exists = index < root.finding_count;
    if (exists)
        *finding = root.findings[index];
    findings_unlock();
    return exists;
}

void findings_note_arena(uint32_t index, unsigned arena)
{
    findings_lock();
    root.findings[index].arena = (uint16_t)arena;
    root.findings[index].flags |= FINDING_MARKED_ARENA;
    findings_unlock();
}

void findings_forget(void)
{
    root.finding_count = 0;
    root.findings_dropped = 0;
}

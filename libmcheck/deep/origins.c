#include "libmcheck/deep/origins.h"

#include "libmcheck/arena/block.h"
#include "libmcheck/format/system_folders.h"
#include "libmcheck/pages/settings.h"
#include "libmcheck/report/journal.h"
#include "libmcheck/rt/os/os.h"
#include "libmcheck/rt/text/compare.h"
#include "libmcheck/rt/unwind/stack.h"

#include <elf.h>

static const struct plan *plan;
static struct origin_record *records; /* by stack number */

bool origins_start(const struct plan *new_plan)
{
    plan = new_plan;
    records = os_map_internal(sizeof *records << STACK_NUMBER_BITS);
    return records != NULL;
}

static bool is_users(const struct loaded_module *module)
{
    static const char *const folders[] = {SYSTEM_FOLDERS};
    if (!module || module == module_find((uintptr_t)is_users))
        return false;
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        const char *rest = string_after_prefix(module_path(module), folders[i]);
        if (rest && *rest == '/')
            return false;
    }
    return true;
}

/* An interpreter is the system's, but not when it runs the user's extension. */
static bool is_included(uint32_t stack)
{
    if (plan->includes_system || is_users(module_find(os_auxiliary(AT_ENTRY))))
        return true;
    struct stack_frame frames[WHOLE_STACK_DEPTH];
    for (unsigned count = stack_frames(stack, frames, COUNT_OF(frames)); count > 0;)
        if (is_users(frames[--count].module))
            return true;
    return false;
}

static bool is_listed(const struct stack_list *list, uint64_t stack)
{
    for (size_t i = 0; i < min_size(list->count, MOST_LISTED); i++)
        if (list->stacks[i] == stack)
            return true;
    return false;
}

struct origin_record *origins_find(const struct caller *caller)
{
    uint32_t number =
        stack_capture(*caller, settings.whole_stacks ? settings.stack_depth : WHOLE_STACK_DEPTH);
    struct origin_record *record = &records[number];
    /* Acquire: pairs with the release below.  Threads that race write the same values. */
    if (likely(__atomic_load_n(&record->stack, __ATOMIC_ACQUIRE)))
        return record;
    uint64_t stack = stack_fingerprint(number);
    record->is_included = is_included(number);
    record->is_settled = is_listed(&plan->settled, stack);
    record->is_exempt = is_listed(&plan->exempt, stack);
    __atomic_store_n(&record->stack, stack, __ATOMIC_RELEASE);
    if (plan->lists_stacks && record->is_included)
        journal_stack(number);
    return record;
}

bool origins_count_guard(void *pointer, int change)
{
    struct block block;
    if (!block_find(pointer, false, &block) || block.span->kind != SPAN_GUARDED)
        return false;
    /* Relaxed: it need not be exact. */
    __atomic_fetch_add(&records[block.span->details[block.index].allocated_at].live_guards, change,
                       __ATOMIC_RELAXED);
    return true;
}

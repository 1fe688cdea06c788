#include "libmcheck/process/selection.h"

#include "libmcheck/cache/threads.h"
#include "libmcheck/deep/experiment.h"
#include "libmcheck/options/options.h"
#include "libmcheck/process/self.h"
#include "libmcheck/report/journal.h"
#include "libmcheck/rt/os/os.h"
#include "libmcheck/rt/text/compare.h"
#include "libmcheck/rt/unwind/stack.h"

enum { SMALLEST_PAGE = 4096 };

bool selection_is_active;

static uint64_t allocations;
static uint64_t *stacks_seen; /* a bit for each stack number */
static bool stack_has_failed;

void selection_start(void)
{
    if (options->fail_stack || options->list_stacks)
        stacks_seen = os_map_internal(map_size((size_t)1 << STACK_NUMBER_BITS));
    experiment_start();
    selection_is_active = experiment_is_active || stacks_seen || options->fail_nth || options->fail_one_in ||
                          options->guard_site[0];
    if (selection_is_active)
        threads_close_gates(true);
}

void selection_after_fork(void)
{
    allocations = 0;
    experiment_after_fork();
}

bool selection_guards(const struct caller *caller)
{
    /* A module moves by whole pages, so this spares nearly every other caller the look-up. */
    uintptr_t address = caller->ip - 1;
    if (!options->guard_site[0] || (address - options->guard_site_offset) % SMALLEST_PAGE != 0)
        return false;
    const struct loaded_module *module = module_find(address);
    return module && address - module->bias == options->guard_site_offset &&
           (string_equals(module_name(module), options->guard_site) ||
            string_equals(module_path(module), options->guard_site));
}

static bool stack_fails(const struct caller *caller)
{
    uint32_t stack = stack_capture(*caller, settings.whole_stacks ? settings.stack_depth : WHOLE_STACK_DEPTH);
    uint64_t bit = UINT64_C(1) << stack % 64;
    if (__atomic_fetch_or(&stacks_seen[stack / 64], bit, __ATOMIC_RELAXED) & bit)
        return false;
    if (options->list_stacks)
        journal_stack(stack);
    return stack_fingerprint(stack) == options->fail_stack &&
           !__atomic_exchange_n(&stack_has_failed, true, __ATOMIC_RELAXED);
}

bool selection_fails(const struct caller *caller)
{
    bool fails = __atomic_add_fetch(&allocations, 1, __ATOMIC_RELAXED) == options->fail_nth;
    if (options->fail_one_in)
        fails |= process_random() % options->fail_one_in == 0;
    if (stacks_seen)
        fails |= stack_fails(caller);
    if (fails)
        journal_injection();
    return fails;
}

/* The part of start-up that may call into libc, and so cannot be done inside the first malloc. */
#include "libmcheck/api/entry.h"
#include "libmcheck/api/extras.h"
#include "libmcheck/api/malloc.h"
#include "libmcheck/api/operators.h"
#include "libmcheck/api/other_allocator.h"
#include "libmcheck/interpose/string_table.h"
#include "libmcheck/options/options.h"
#include "libmcheck/process/exit.h"
#include "libmcheck/process/fork.h"
#include "libmcheck/process/start.h"
#include "libmcheck/report/journal.h"
#include "libmcheck/report/report.h"
#include "libmcheck/rt/unwind/stack.h"
#include "libmcheck/rt/unwind/symbol.h"

#include <errno.h>

#define REDIRECTION(name, function) {#name, (void *)(function)},

static const struct symbol_redirection redirections[] = {ALLOCATION_FUNCTIONS(REDIRECTION)
                                                             EXTRA_FUNCTIONS(REDIRECTION)};

/* A program's own malloc may be a wrapper that ends in ours. */
static bool allocations_reach_us(void)
{
    if (malloc_is_ours())
        return true;
    void *block = bound_malloc(1);
    bool ours = page_map_find(block);
    bound_free(block);
    return ours;
}

/* A program that was linked with libmcheck.a speaks to the runner for itself. */
static bool program_has_its_own_copy(void)
{
    const struct loaded_module *allocator = module_find((uintptr_t)symbol_anywhere("malloc"));
    return allocator && allocator != module_find((uintptr_t)program_has_its_own_copy) &&
           allocator == module_find((uintptr_t)symbol_anywhere("mprobe"));
}

__attribute__((constructor)) static void start_library(void)
{
    if (symbol_libc_comes_first())
        return;
    int saved_errno = errno;
    process_start();
    string_functions_start(settings.full_checks && !calls_are_forwarded());
    const char *short_stacks = stacks_start();
    fork_handlers_register();
    exit_checks_register();
    if (malloc_is_ours())
        symbol_redirect_libc(redirections, COUNT_OF(redirections));
    private_functions_wrap();
    /* Decided now, since a plugin's operators replace nothing for other modules, and may be unloaded. */
    if (operators_are_direct() && (settings.check_family || settings.check_size))
        operators_redirect_runtime();
    if (options->journal[0] && !program_has_its_own_copy())
        journal_start(options->journal, allocations_reach_us());
    if (short_stacks && !calls_are_forwarded())
        report_notice(short_stacks);
    errno = saved_errno;
}

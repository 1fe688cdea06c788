#include "libmtrace/operators.h"

#include <stdlib.h>

#include "libmcheck/rt/text/text.h"
#include "libmcheck/rt/unwind/symbol.h"
#include "libmtrace/next.h"
#include "libmtrace/recorder.h"

/* Every form's arguments are at most three words, so one signature passes on all of them. */
typedef void *new_operator(size_t size, uintptr_t second, uintptr_t third);
typedef void delete_operator(void *block, uintptr_t second, uintptr_t third);

/* NEW(mangled name, function, whether the second argument is an alignment); DELETE(mangled name, release) */
#define OPERATORS(NEW, DELETE)                                     \
    NEW(_Znwm, TRACE_NEW, false)                                   \
    NEW(_Znam, TRACE_NEW_ARRAY, false)                             \
    NEW(_ZnwmRKSt9nothrow_t, TRACE_NEW, false)                     \
    NEW(_ZnamRKSt9nothrow_t, TRACE_NEW_ARRAY, false)               \
    NEW(_ZnwmSt11align_val_t, TRACE_NEW, true)                     \
    NEW(_ZnamSt11align_val_t, TRACE_NEW_ARRAY, true)               \
    NEW(_ZnwmSt11align_val_tRKSt9nothrow_t, TRACE_NEW, true)       \
    NEW(_ZnamSt11align_val_tRKSt9nothrow_t, TRACE_NEW_ARRAY, true) \
    DELETE(_ZdlPv, TRACE_DELETE)                                   \
    DELETE(_ZdaPv, TRACE_DELETE_ARRAY)                             \
    DELETE(_ZdlPvm, TRACE_DELETE)                                  \
    DELETE(_ZdaPvm, TRACE_DELETE_ARRAY)                            \
    DELETE(_ZdlPvRKSt9nothrow_t, TRACE_DELETE)                     \
    DELETE(_ZdaPvRKSt9nothrow_t, TRACE_DELETE_ARRAY)               \
    DELETE(_ZdlPvSt11align_val_t, TRACE_DELETE)                    \
    DELETE(_ZdaPvSt11align_val_t, TRACE_DELETE_ARRAY)              \
    DELETE(_ZdlPvmSt11align_val_t, TRACE_DELETE)                   \
    DELETE(_ZdaPvmSt11align_val_t, TRACE_DELETE_ARRAY)             \
    DELETE(_ZdlPvSt11align_val_tRKSt9nothrow_t, TRACE_DELETE)      \
    DELETE(_ZdaPvSt11align_val_tRKSt9nothrow_t, TRACE_DELETE_ARRAY)

#define INDEX(name, ...) INDEX##name,
enum { OPERATORS(INDEX, INDEX) OPERATOR_COUNT };

/* The next definition of each operator, looked up at its first use since the runtime may come with a plugin.
 * It goes in `recorded` if it is an allocator's own, and in `passed_on` if it will call malloc or free. */
static void *passed_on[OPERATOR_COUNT], *recorded[OPERATOR_COUNT];

void operators_forget(void)
{
    for (size_t i = 0; i < OPERATOR_COUNT; i++)
        __atomic_store_n(&passed_on[i], NULL, __ATOMIC_RELAXED);
}

static bool is_recorded(size_t index)
{
    return __atomic_load_n(&recorded[index], __ATOMIC_RELAXED) != NULL;
}

/* If so, even an allocator's operators call the program's, and the blocks are recorded in malloc and free. */
static bool program_replaces_operators(void)
{
    return !module_is_ours((uintptr_t)symbol_anywhere("_Znwm"));
}

static NOINLINE void *find_operator(size_t index, const char *name)
{
    void *function = __atomic_load_n(&recorded[index], __ATOMIC_RELAXED);
    if (likely(function))
        return function;
    if (call_begin()) /* which starts the library, if nothing else has */
        call_end();
    function = symbol_next(name);
    if (!function) {
        text_to_stderr("libmtrace: no loaded library defines %s\n", name);
        abort();
    }
    bool is_ours_to_record = next_owns(function) && !program_replaces_operators();
    __atomic_store_n(is_ours_to_record ? &recorded[index] : &passed_on[index], function, __ATOMIC_RELAXED);
    return function;
}

/* The operator may throw, or run a new-handler that frees, so our call begins only when it has returned.  If
 * it got its block from malloc after all, that is in the trace already. */
static NOINLINE void *record_new(new_operator *function, size_t size, uintptr_t second, uintptr_t third,
                                 enum trace_function kind, bool is_aligned, struct caller caller)
{
    last_allocated = NULL;
    void *block = function(size, second, third);
    if ((block && block == last_allocated) || !call_begin())
        return block;
    return call_allocated(kind, block, size, is_aligned ? second : 0, caller);
}

static NOINLINE void record_delete(delete_operator *function, void *block, uintptr_t second, uintptr_t third,
                                   enum trace_release how, uintptr_t return_address)
{
    bool began = block && call_begin();
    if (began)
        call_releases(how, block, return_address);
    function(block, second, third);
    if (began)
        call_end();
}

#define DEFINE_NEW(name, kind, is_aligned)                                            \
    EXPORT new_operator name;                                                         \
    void *name(size_t size, uintptr_t second, uintptr_t third)                        \
    {                                                                                 \
        void *function = __atomic_load_n(&passed_on[INDEX##name], __ATOMIC_RELAXED);  \
        if (likely(function))                                                         \
            return ((new_operator *)function)(size, second, third);                   \
        function = find_operator(INDEX##name, #name);                                 \
        if (!is_recorded(INDEX##name))                                                \
            return ((new_operator *)function)(size, second, third);                   \
        return record_new(function, size, second, third, kind, is_aligned, CALLER()); \
    }

#define DEFINE_DELETE(name, how)                                                      \
    EXPORT delete_operator name;                                                      \
    void name(void *block, uintptr_t second, uintptr_t third)                         \
    {                                                                                 \
        void *function = __atomic_load_n(&passed_on[INDEX##name], __ATOMIC_RELAXED);  \
        if (unlikely(!function)) {                                                    \
            function = find_operator(INDEX##name, #name);                             \
            if (is_recorded(INDEX##name)) {                                           \
                record_delete(function, block, second, third, how, RETURN_ADDRESS()); \
                return;                                                               \
            }                                                                         \
        }                                                                             \
        ((delete_operator *)function)(block, second, third);                          \
    }

OPERATORS(DEFINE_NEW, DEFINE_DELETE)

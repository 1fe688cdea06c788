#include "libmcheck/interpose/string_table.h"

#include "libmcheck/interpose/stand_ins.h"
#include "libmcheck/rt/os/machine_jump.h"
#include "libmcheck/rt/unwind/symbol.h"

/* Our own calls to five functions are sent here by the linker's --wrap, past the checks.  Looking libc's up
 * needs them too, so plain loops stand in at first; `volatile` keeps the compiler from making a loop a call.
 */

static void *move_bytes(void *to, const void *from, size_t size)
{
    volatile char *target = to;
    for (size_t i = 0; i < size; i++) {
        size_t at = (uintptr_t)to < (uintptr_t)from ? i : size - 1 - i;
        target[at] = ((const char *)from)[at];
    }
    return to;
}

static void *set_bytes(void *to, int byte, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((volatile char *)to)[i] = (char)byte;
    return to;
}

static int compare_bytes(const void *a, const void *b, size_t size)
{
    int difference = 0;
    for (size_t i = 0; i < size && difference == 0; i++)
        difference = ((const volatile uint8_t *)a)[i] - ((const uint8_t *)b)[i];
    return difference;
}

static size_t count_bytes(const char *string)
{
    size_t length = 0;
    while (((const volatile char *)string)[length])
        length++;
    return length;
}

#define UNCHECKED(type, name, parameters, arguments, loop) \
    static __typeof__(&(loop)) own_##name = loop;          \
    type __wrap_##name parameters;                         \
    type __wrap_##name parameters                          \
    {                                                      \
        return own_##name arguments;                       \
    }

UNCHECKED(void *, memcpy, (void *to, const void *from, size_t n), (to, from, n), move_bytes)
UNCHECKED(void *, memmove, (void *to, const void *from, size_t n), (to, from, n), move_bytes)
UNCHECKED(void *, memset, (void *to, int c, size_t n), (to, c, n), set_bytes)
UNCHECKED(int, memcmp, (const void *a, const void *b, size_t n), (a, b, n), compare_bytes)
UNCHECKED(size_t, strlen, (const char *s), (s), count_bytes)

/* What clang makes of memcmp(...) == 0. */
__typeof__(__wrap_memcmp) __wrap_bcmp __attribute__((alias("__wrap_memcmp")));

/* Here and below, threads that race store the same values, a pointer at a time. */
#define STORE(pointer, value) __atomic_store_n(&(pointer), value, __ATOMIC_RELAXED)

static void find_own_functions(void)
{
    if (__atomic_load_n(&own_strlen, __ATOMIC_RELAXED) != count_bytes)
        return;
    STORE(own_memcpy, symbol_next("memcpy"));
    STORE(own_memmove, symbol_next("memmove"));
    STORE(own_memset, symbol_next("memset"));
    STORE(own_memcmp, symbol_next("memcmp"));
    STORE(own_strlen, symbol_next("strlen"));
}

/* Looks a function up, and points `next` at it, and `entry` too unless that leads to a wrapper. */
static COLD void *find(const char *name, void **next, void **entry, void *finder)
{
    find_own_functions();
    void *function = symbol_in_libc(name) ? symbol_next(name) : stand_in_for(name);
    if (!function) /* Any other definition may be in a module that is unloaded later, so it is not kept. */
        return symbol_next(name) ?: (void *)stand_in_refusal;
    STORE(*next, function);
    __atomic_compare_exchange_n(entry, &finder, function, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    return function;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are lists */

/* `entry_name` is where the exported function jumps.  C has no way to pass `...` on, hence the assembly. */
#define EVERY_ROW(type, name, parameters, arguments, always)                                    \
    static type find_##name parameters;                                                         \
    static __typeof__(libc.name) entry_##name = (always) ? checked_##name : find_##name;        \
    __attribute__((cold)) static type find_##name parameters                                    \
    {                                                                                           \
        return ((__typeof__(libc.name))find(#name, (void **)&libc.name, (void **)&entry_##name, \
                                            find_##name))arguments;                             \
    }                                                                                           \
    EXPORT type exported_##name parameters __asm__(#name);                                      \
    type exported_##name parameters                                                             \
    {                                                                                           \
        return entry_##name arguments;                                                          \
    }
#define VARIADIC_ROW(name, parameters)                                \
    __attribute__((used)) static void *entry_##name = checked_##name; \
    __asm__(MACHINE_JUMPING_FUNCTION(#name, "entry_" #name));
#include "libmcheck/interpose/every_row.def"
/* NOLINTEND(bugprone-macro-parentheses) */

struct libc_functions libc = {
#define EVERY_ROW(type, name, ...) .name = find_##name,
#include "libmcheck/interpose/every_row.def"
};

/* The wrapper of printf calls vprintf, which would bypass another library's printf. */
static void choose_variadic(const char *name, void **entry, bool check)
{
    void *next = symbol_next(name);
    if (next && (!check || next != symbol_in_libc(name)))
        STORE(*entry, next);
}

/* NOLINTNEXTLINE(readability-function-size): one store for each row */
void string_functions_start(bool check)
{
    find_own_functions();
#define EVERY_ROW(type, name, ...) \
    if (check)                     \
        STORE(entry_##name, checked_##name);
#define VARIADIC_ROW(name, parameters) choose_variadic(#name, &entry_##name, check);
#include "libmcheck/interpose/every_row.def"
}

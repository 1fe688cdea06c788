#include "libmcheck/interpose/string_table.h"

#include "libmcheck/rt/unwind/symbol.h"

/* Our own calls to these five are sent here by the linker's --wrap, past the checks.  Looking libc's up needs
 * them too, so plain loops stand in at first; `volatile` keeps the compiler from turning a loop into a call.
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

struct string_functions libc = {
    .memcpy = move_bytes,
    .memmove = move_bytes,
    .memset = set_bytes,
    .memcmp = compare_bytes,
    .strlen = count_bytes,
};

#define UNCHECKED(type, name, parameters, arguments) \
    type __wrap_##name parameters;                   \
    type __wrap_##name parameters                    \
    {                                                \
        return libc.name arguments;                  \
    }

UNCHECKED(void *, memcpy, (void *to, const void *from, size_t n), (to, from, n))
UNCHECKED(void *, memmove, (void *to, const void *from, size_t n), (to, from, n))
UNCHECKED(void *, memset, (void *to, int c, size_t n), (to, c, n))
UNCHECKED(int, memcmp, (const void *a, const void *b, size_t n), (a, b, n))
UNCHECKED(size_t, strlen, (const char *s), (s))

/* Other libraries' constructors run before ours, and whichever call comes first finds libc's functions. */
#define FIRST_CALL(type, name, parameters, arguments) \
    static type first_##name parameters               \
    {                                                 \
        string_functions_start(false);                \
        return libc.name arguments;                   \
    }
STRING_FUNCTIONS(FIRST_CALL)

#define FIRST_ENTRY(type, name, parameters, arguments) .name = first_##name,
static struct string_functions exported = {STRING_FUNCTIONS(FIRST_ENTRY)};

#define JUMP(type, name, parameters, arguments)            \
    EXPORT type exported_##name parameters __asm__(#name); \
    type exported_##name parameters                        \
    {                                                      \
        return exported.name arguments;                    \
    }
STRING_FUNCTIONS(JUMP)

void string_functions_start(bool check)
{
    /* Threads that race here store the same values, a pointer at a time. */
    static bool found;
#define FIND(type, name, parameters, arguments) \
    __atomic_store_n(&libc.name, symbol_next(#name), __ATOMIC_RELAXED);
    if (!__atomic_load_n(&found, __ATOMIC_ACQUIRE)) {
        STRING_FUNCTIONS(FIND)
        __atomic_store_n(&found, true, __ATOMIC_RELEASE);
    }
    const struct string_functions *chosen = check ? &checked_functions : &libc;
#define CHOOSE(type, name, parameters, arguments) \
    __atomic_store_n(&exported.name, chosen->name, __ATOMIC_RELEASE);
    STRING_FUNCTIONS(CHOOSE)
}

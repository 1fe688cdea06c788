/* The exported operators.  They are C, so that the library needs no C++ runtime; an exception passes through
 * them by their unwind tables, and they hold nothing that would need cleaning up. */
#include "libmcheck/api/operators.h"

#include "libmcheck/api/entry.h"

static NOINLINE void *new_slowly(size_t size, struct new_form form, struct caller caller)
{
    if (!operators_are_direct())
        return forward_new(size, form);
    for (;;) {
        void *block = NULL;
        if (form.alignment == 0)
            block = allocate_for(size, form.family, caller.ip, caller.sp, caller.bp);
        else if (is_power_of_two(form.alignment))
            block = allocate_aligned(size, form.alignment, form.family, caller);
        if (likely(block))
            return block;
        if (form.nothrow)
            return new_again_without_throwing(size, form);
        new_handler_or_throw();
    }
}

static NOINLINE void delete_slowly(void *pointer, enum family family, size_t size, size_t alignment,
                                   bool simplest, struct caller caller)
{
    if (!operators_are_direct())
        forward_delete(pointer, family, alignment, simplest);
    else if (pointer)
        request_release(pointer, family, size, &caller);
}

HOT_INLINE bool known_to_be_direct(void)
{
    return likely(__atomic_load_n(&operator_mode, __ATOMIC_RELAXED) == OPERATORS_DIRECT);
}

#define NEW(name, symbol, parameters, family, alignment, nothrow)                                         \
    EXPORT void *name parameters __asm__(symbol);                                                         \
    void *name parameters                                                                                 \
    {                                                                                                     \
        void *block =                                                                                     \
            (alignment) == 0 && known_to_be_direct() ? hot_allocate(size, family, CALLER().ip) : NULL;    \
        return likely(block) ? block                                                                      \
                             : new_slowly(size, (struct new_form){family, alignment, nothrow}, CALLER()); \
    }

#define DELETE(name, symbol, parameters, family, size, alignment, simplest)      \
    EXPORT void name parameters __asm__(symbol);                                 \
    void name parameters                                                         \
    {                                                                            \
        if (!known_to_be_direct() || unlikely(!hot_free(pointer, CALLER().ip)))  \
            delete_slowly(pointer, family, size, alignment, simplest, CALLER()); \
    }

#define TAG const void *tag __attribute__((unused))

/* Each family has the same ten forms. */
#define OPERATORS(name, new, delete, family)                                                                \
    NEW(new_##name, new, (size_t size), family, 0, NULL)                                                    \
    NEW(new_##name##_nothrow, new NOTHROW_SUFFIX, (size_t size, TAG), family, 0, tag)                       \
    NEW(new_##name##_aligned, new ALIGNED_SUFFIX, (size_t size, size_t align), family, align, NULL)         \
    NEW(new_##name##_aligned_nothrow, new ALIGNED_SUFFIX NOTHROW_SUFFIX, (size_t size, size_t align, TAG),  \
        family, align, tag)                                                                                 \
    DELETE(delete_##name, delete, (void *pointer), family, SIZE_NOT_GIVEN, 0, true)                         \
    DELETE(delete_##name##_sized, delete "m", (void *pointer, size_t size), family, size, 0, false)         \
    DELETE(delete_##name##_nothrow, delete NOTHROW_SUFFIX, (void *pointer, TAG), family, SIZE_NOT_GIVEN, 0, \
           false)                                                                                           \
    DELETE(delete_##name##_aligned, delete ALIGNED_SUFFIX, (void *pointer, size_t align), family,           \
           SIZE_NOT_GIVEN, align, true)                                                                     \
    DELETE(delete_##name##_sized_aligned, delete "m" ALIGNED_SUFFIX,                                        \
           (void *pointer, size_t size, size_t align), family, size, align, false)                          \
    DELETE(delete_##name##_aligned_nothrow, delete ALIGNED_SUFFIX NOTHROW_SUFFIX,                           \
           (void *pointer, size_t align, TAG), family, SIZE_NOT_GIVEN, align, false)

OPERATORS(object, "_Znwm", "_ZdlPv", FAMILY_NEW)
OPERATORS(array, "_Znam", "_ZdaPv", FAMILY_NEW_ARRAY)

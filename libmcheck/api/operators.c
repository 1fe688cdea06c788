/* The exported operators.  They are C, so that the library needs no C++ runtime; an exception passes through
 * them by their unwind tables, and they hold nothing that would need cleaning up. */
#include "libmcheck/api/operators.h"

#include "libmcheck/api/entry.h"
#include "libmcheck/api/library_pairs.h"

/* The arguments of these two fit in registers, so that the operators can jump to them. */

static NOINLINE void *new_from(size_t size, enum family family, size_t alignment, const void *nothrow,
                               struct return_point point)
{
    struct caller caller = CALLER_AT(point);
    struct new_form form = {family, alignment, nothrow};
    if (!operators_are_direct())
        return replacing_library ? library_pair_begin(forward_new(size, form), size, family)
                                 : forward_new(size, form);
    for (;;) {
        void *block = NULL;
        if (alignment == 0)
            block = allocate_hot(size, family, caller) ?: allocate_slow(size, 0, family, caller);
        else if (is_power_of_two(alignment))
            block = allocate_aligned(size, alignment, family, caller);
        if (likely(block))
            return block;
        if (nothrow)
            return new_again_without_throwing(size, form);
        new_handler_or_throw();
    }
}

static NOINLINE void delete_from(void *pointer, size_t size, struct delete_form form,
                                 struct return_point point)
{
    if (!operators_are_direct() &&
        (!replacing_library || library_pair_end(pointer, size, form.family, point.ip)))
        forward_delete(pointer, size, form);
    else if (pointer)
        release_from(pointer, form.family, size, point);
}

#define NEW(name, symbol, parameters, family, alignment, nothrow)                                  \
    EXPORT void *name parameters __asm__(symbol);                                                  \
    void *name parameters                                                                          \
    {                                                                                              \
        void *block = (alignment) == 0 && known_to_be_direct()                                     \
                          ? allocate_without_frame(size, family, RETURN_POINT().ip)                \
                          : NULL;                                                                  \
        return likely(block) ? block : new_from(size, family, alignment, nothrow, RETURN_POINT()); \
    }

#define DELETE(name, symbol, parameters, family, size, alignment, variant)                                \
    EXPORT void name parameters __asm__(symbol);                                                          \
    void name parameters                                                                                  \
    {                                                                                                     \
        if (known_to_be_direct())                                                                         \
            RELEASE(pointer, family, size);                                                               \
        else                                                                                              \
            delete_from(pointer, size, (struct delete_form){family, variant, alignment}, RETURN_POINT()); \
    }

#define TAG const void *tag __attribute__((unused))

/* Each family has the same ten forms. */
#define OPERATORS(name, new, delete, family)                                                                \
    NEW(new_##name, new, (size_t size), family, 0, NULL)                                                    \
    NEW(new_##name##_nothrow, new NOTHROW_SUFFIX, (size_t size, TAG), family, 0, tag)                       \
    NEW(new_##name##_aligned, new ALIGNED_SUFFIX, (size_t size, size_t align), family, align, NULL)         \
    NEW(new_##name##_aligned_nothrow, new ALIGNED_SUFFIX NOTHROW_SUFFIX, (size_t size, size_t align, TAG),  \
        family, align, tag)                                                                                 \
    DELETE(delete_##name, delete, (void *pointer), family, SIZE_NOT_GIVEN, 0, VARIANT_PLAIN)                \
    DELETE(delete_##name##_sized, delete "m", (void *pointer, size_t size), family, size, 0, VARIANT_SIZED) \
    DELETE(delete_##name##_nothrow, delete NOTHROW_SUFFIX, (void *pointer, TAG), family, SIZE_NOT_GIVEN, 0, \
           VARIANT_NOTHROW)                                                                                 \
    DELETE(delete_##name##_aligned, delete ALIGNED_SUFFIX, (void *pointer, size_t align), family,           \
           SIZE_NOT_GIVEN, align, VARIANT_ALIGNED)                                                          \
    DELETE(delete_##name##_sized_aligned, delete "m" ALIGNED_SUFFIX,                                        \
           (void *pointer, size_t size, size_t align), family, size, align, VARIANT_SIZED_ALIGNED)          \
    DELETE(delete_##name##_aligned_nothrow, delete ALIGNED_SUFFIX NOTHROW_SUFFIX,                           \
           (void *pointer, size_t align, TAG), family, SIZE_NOT_GIVEN, align, VARIANT_ALIGNED_NOTHROW)

OPERATORS(object, "_Znwm", "_ZdlPv", FAMILY_NEW)
OPERATORS(array, "_Znam", "_ZdaPv", FAMILY_NEW_ARRAY)

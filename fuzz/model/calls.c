#include "fuzz/model/calls.h"

#include "fuzz/require.h"
#include "libmcheck/alloc/allocate.h"
#include "libmcheck/api/entry.h"
#include "libmcheck/api/malloc.h"
#include "libmcheck/arena/granules.h"
#include "libmcheck/arena/size_class.h"

#include <errno.h>
#include <string.h>

enum { LARGEST_SIZE_LOG2 = 28, LARGEST_ALIGNMENT_LOG2 = 28, USUAL_ALIGNMENT_LOG2 = 13, LONGEST_STRING = 256 };

size_t choose_near(struct choices *choices, size_t size)
{
    static const int offsets[] = {0,  -1,  1,   -2,   -15,  -16,  -17,  15,
                                  16, -64, -65, -256, -257, -320, -321, -2047};
    int offset = CHOOSE_FROM(choices, offsets);
    return offset < 0 ? excess_over(size, (size_t)-offset) : size + (size_t)offset;
}

size_t choose_size(struct choices *choices)
{
    static const size_t absurd[] = {
        ABSURD,          LARGEST_REQUEST + 1, PTRDIFF_MAX, (size_t)PTRDIFF_MAX + 1,
        SIZE_MAX - 4095, SIZE_MAX - 16,       SIZE_MAX};
    enum sort { TINY, SMALL, NEAR_A_CLASS, NEAR_KIBIBYTES, NEAR_GRANULES, NEAR_A_POWER, TOO_LARGE };
    static const enum sort sorts[] = {TINY,           TINY,          TINY,         TINY,
                                      TINY,           TINY,          SMALL,        SMALL,
                                      NEAR_A_CLASS,   NEAR_A_CLASS,  NEAR_A_CLASS, NEAR_KIBIBYTES,
                                      NEAR_KIBIBYTES, NEAR_GRANULES, NEAR_A_POWER, TOO_LARGE};
    switch (CHOOSE_FROM(choices, sorts)) {
    case TINY:
        return choose_byte(choices);
    case SMALL:
        return choose_below(choices, 2 * CLASS_TABLE_LIMIT);
    case NEAR_A_CLASS:
        return choose_near(choices, class_shapes[choose_below(choices, CLASSES)].slot_size);
    case NEAR_KIBIBYTES:
        return choose_near(choices, choose_byte(choices) * KIB);
    case NEAR_GRANULES:
        return choose_near(choices, choose_byte(choices) * (size_t)GRANULE);
    case NEAR_A_POWER:
        return choose_near(choices, (size_t)1 << choose_below(choices, LARGEST_SIZE_LOG2 + 1));
    default:
        return CHOOSE_FROM(choices, absurd);
    }
}

static size_t choose_alignment(struct choices *choices)
{
    if (!choose_one_in(choices, 8))
        return (size_t)1 << choose_below(choices, USUAL_ALIGNMENT_LOG2 + 1);
    if (!choose_one_in(choices, 2))
        return (size_t)1 << choose_below(choices, LARGEST_ALIGNMENT_LOG2 + 1);
    return ABSURD << choose_below(choices, SIZE_WIDTH - floor_log2(ABSURD));
}

struct order choose_order(struct choices *choices)
{
    /* malloc and calloc have paths of their own, and come more often. */
    static const enum allocator allocators[] = {
        BY_MALLOC,  BY_MALLOC,       BY_MALLOC,      BY_CALLOC,         BY_CALLOC, BY_CALLOC,
        BY_REALLOC, BY_REALLOCARRAY, BY_MEMALIGN,    BY_POSIX_MEMALIGN, BY_VALLOC, BY_PVALLOC,
        BY_NEW,     BY_NEW_ARRAY,    BY_ALIGNED_NEW, BY_WRAPPER};
    struct order order = {.allocator = CHOOSE_FROM(choices, allocators), .alignment = 1};
    order.size = choose_size(choices);
    if (order.allocator == BY_MEMALIGN || order.allocator == BY_ALIGNED_NEW)
        order.alignment = choose_alignment(choices);
    else if (order.allocator == BY_POSIX_MEMALIGN)
        order.alignment = max_size(choose_alignment(choices), sizeof(void *));
    else if (order.allocator == BY_VALLOC || order.allocator == BY_PVALLOC)
        order.alignment = root.page_size;
    return order;
}

struct order choose_order_in(struct choices *choices, mcheck_context *context)
{
    static const enum allocator allocators[] = {BY_MALLOC, BY_MALLOC, BY_CALLOC, BY_MEMALIGN, BY_STRDUP};
    struct order order = {.allocator = CHOOSE_FROM(choices, allocators), .context = context};
    order.size =
        order.allocator == BY_STRDUP ? choose_below(choices, LONGEST_STRING) + 1 : choose_size(choices);
    order.alignment = order.allocator == BY_MEMALIGN ? choose_alignment(choices) : 1;
    return order;
}

static char *copy_a_string(mcheck_context *context, size_t size)
{
    char string[LONGEST_STRING] = {0};
    char *copy = mcheck_context_strdup(context, memset(string, 's', size - 1));
    REQUIRE(!copy || strcmp(copy, string) == 0, "the copy of a %zu-byte string is at %p", size, copy);
    return copy;
}

static void *allocate_in_context(const struct order *order, size_t count, size_t each)
{
    if (order->allocator == BY_STRDUP)
        return copy_a_string(order->context, order->size);
    if (order->allocator == BY_CALLOC)
        return mcheck_context_calloc(order->context, count, each);
    if (order->allocator == BY_MEMALIGN)
        return mcheck_context_aligned_alloc(order->context, order->alignment, order->size);
    return mcheck_context_alloc(order->context, order->size);
}

/* What the operators do, short of the new-handler and the exception. */
static NOINLINE void *operator_new(size_t size, enum family family)
{
    return ALLOCATE(size, family);
}

static NOINLINE void *aligned_operator_new(size_t size, size_t alignment)
{
    return allocate_aligned(size, alignment, FAMILY_NEW, CALLER());
}

static NOINLINE void operator_delete(void *address, enum family family, size_t size)
{
    RELEASE(address, family, size);
}

/* One call of malloc that is reached by many stacks, as in a program that wraps it. */
static NOINLINE void *wrapper(size_t size, size_t depth) /* NOLINT(misc-no-recursion) */
{
    void *volatile block = depth > 0 ? wrapper(size, depth - 1) : mcheck_malloc(size);
    return block;
}

static void *posix_allocate(size_t alignment, size_t size)
{
    void *block = NULL;
    errno = mcheck_posix_memalign(&block, alignment, size);
    return block;
}

static void *allocate_outside(const struct order *order, size_t count, size_t each)
{
    enum { WRAPPER_DEPTHS = 5 };
    size_t size = order->size;
    switch (order->allocator) {
    case BY_CALLOC:
        return mcheck_calloc(count, each);
    case BY_REALLOC:
        return mcheck_realloc(NULL, size);
    case BY_REALLOCARRAY:
        return mcheck_reallocarray(NULL, count, each);
    case BY_MEMALIGN:
        return mcheck_memalign(order->alignment, size);
    case BY_POSIX_MEMALIGN:
        return posix_allocate(order->alignment, size);
    case BY_VALLOC:
        return mcheck_valloc(size);
    case BY_PVALLOC:
        return mcheck_pvalloc(size);
    case BY_NEW:
        return operator_new(size, FAMILY_NEW);
    case BY_NEW_ARRAY:
        return operator_new(size, FAMILY_NEW_ARRAY);
    case BY_ALIGNED_NEW:
        return aligned_operator_new(size, order->alignment);
    case BY_WRAPPER:
        return wrapper(size, size % WRAPPER_DEPTHS);
    default:
        return mcheck_malloc(size);
    }
}

static enum family family_of(enum allocator allocator)
{
    if (allocator == BY_NEW || allocator == BY_ALIGNED_NEW)
        return FAMILY_NEW;
    return allocator == BY_NEW_ARRAY ? FAMILY_NEW_ARRAY : FAMILY_MALLOC;
}

struct shadow_block call_allocator(const struct order *order)
{
    size_t size = order->size;
    /* Two factors, whose product overflows if the size is absurd. */
    size_t count = size >= ABSURD ? size : size % 2 == 0 ? 2 : 1;
    size_t each = size >= ABSURD ? size : size / count;
    return (struct shadow_block){
        .address =
            order->context ? allocate_in_context(order, count, each) : allocate_outside(order, count, each),
        .size = order->allocator == BY_PVALLOC ? align_up(size, order->alignment) : size,
        .family = family_of(order->allocator),
        .context = order->context ? mcheck_context_name(order->context) : NULL,
    };
}

void call_releaser(enum releaser releaser, void *address, size_t size, enum family family)
{
    bool sized = releaser == BY_FREE_SIZED || releaser == BY_FREE_ALIGNED_SIZED;
    if (family != FAMILY_MALLOC)
        operator_delete(address, family, sized ? size : SIZE_NOT_GIVEN);
    else if (releaser == BY_FREE_SIZED)
        mcheck_free_sized(address, size);
    else if (releaser == BY_FREE_ALIGNED_SIZED)
        mcheck_free_aligned_sized(address, 1, size);
    else if (releaser == BY_REALLOC_TO_ZERO)
        mcheck_realloc(address, 0);
    else
        mcheck_free(address);
}

/* The allocator asks whether the program's malloc is its own, and here must believe so. */
void *__real_symbol_anywhere(const char *name);
void *__wrap_symbol_anywhere(const char *name)
{
    return strcmp(name, "malloc") == 0 ? (void *)mcheck_malloc : __real_symbol_anywhere(name);
}

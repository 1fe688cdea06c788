#include "fuzz/model/calls.h"

#include "libmcheck/api/entry.h"
#include "libmcheck/api/malloc.h"
#include "libmcheck/heap/allocate.h"
#include "libmcheck/heap/size_class.h"
#include "libmcheck/heap/supply.h"

#include <errno.h>

enum { LARGEST_SIZE_LOG2 = 28, LARGEST_ALIGNMENT_LOG2 = 28, USUAL_ALIGNMENT_LOG2 = 13 };

/* `size`, give or take the lengths of canaries, red zones and lead-ins. */
static size_t choose_near(struct choices *choices, size_t size)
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
    switch (choose_below(choices, 16)) {
    case 15:
        return CHOOSE_FROM(choices, absurd);
    case 14:
        return choose_near(choices, (size_t)1 << choose_below(choices, LARGEST_SIZE_LOG2 + 1));
    case 13:
        return choose_near(choices, choose_byte(choices) * (size_t)GRANULE);
    case 12:
    case 11:
        return choose_near(choices, class_shapes[choose_below(choices, CLASSES)].slot_size);
    case 10:
    case 9:
        return choose_below(choices, 2 * CLASS_TABLE_LIMIT);
    default:
        return choose_byte(choices);
    }
}

static size_t choose_alignment(struct choices *choices)
{
    switch (choose_below(choices, 16)) {
    case 15:
        return ABSURD << choose_below(choices, 64 - floor_log2(ABSURD));
    case 14:
        return (size_t)1 << choose_below(choices, LARGEST_ALIGNMENT_LOG2 + 1);
    default:
        return (size_t)1 << choose_below(choices, USUAL_ALIGNMENT_LOG2 + 1);
    }
}

struct order choose_order(struct choices *choices)
{
    struct order order = {.allocator = choose_below(choices, ALLOCATORS), .alignment = 1};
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
    static const enum allocator allocators[] = {BY_MALLOC, BY_MALLOC, BY_CALLOC, BY_MEMALIGN};
    struct order order = {.allocator = CHOOSE_FROM(choices, allocators), .context = context};
    order.size = choose_size(choices);
    order.alignment = order.allocator == BY_MEMALIGN ? choose_alignment(choices) : 1;
    return order;
}

static void *allocate_in_context(const struct order *order, size_t count, size_t each)
{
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

struct shadow_block call_allocator(const struct order *order)
{
    enum { WRAPPER_DEPTHS = 5 };
    size_t size = order->size;
    /* Two factors, whose product overflows if the size is absurd. */
    size_t count = size >= ABSURD ? size : size % 2 == 0 ? 2 : 1;
    size_t each = size >= ABSURD ? size : size / count;
    if (order->context)
        return (struct shadow_block){.address = allocate_in_context(order, count, each), size};
    switch (order->allocator) {
    case BY_CALLOC:
        return (struct shadow_block){.address = mcheck_calloc(count, each), size};
    case BY_REALLOC:
        return (struct shadow_block){.address = mcheck_realloc(NULL, size), size};
    case BY_REALLOCARRAY:
        return (struct shadow_block){.address = mcheck_reallocarray(NULL, count, each), size};
    case BY_MEMALIGN:
        return (struct shadow_block){.address = mcheck_memalign(order->alignment, size), size};
    case BY_POSIX_MEMALIGN:
        return (struct shadow_block){.address = posix_allocate(order->alignment, size), size};
    case BY_VALLOC:
        return (struct shadow_block){.address = mcheck_valloc(size), size};
    case BY_PVALLOC:
        return (struct shadow_block){.address = mcheck_pvalloc(size), align_up(size, order->alignment)};
    case BY_NEW:
        return (struct shadow_block){.address = operator_new(size, FAMILY_NEW), size, FAMILY_NEW};
    case BY_NEW_ARRAY:
        return (struct shadow_block){.address = operator_new(size, FAMILY_NEW_ARRAY), size, FAMILY_NEW_ARRAY};
    case BY_ALIGNED_NEW:
        return (struct shadow_block){
            .address = aligned_operator_new(size, order->alignment), size, FAMILY_NEW};
    case BY_WRAPPER:
        return (struct shadow_block){.address = wrapper(size, size % WRAPPER_DEPTHS), size};
    default:
        return (struct shadow_block){.address = mcheck_malloc(size), size};
    }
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

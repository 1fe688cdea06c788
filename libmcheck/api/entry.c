#include "libmcheck/api/entry.h"

#include "libmcheck/api/rival.h"
#include "libmcheck/heap/thorough.h"

static NOINLINE void *allocate_slowly(size_t size, enum family family, struct caller caller)
{
    if (rival_serves())
        return rival.malloc(size);
    return request_allocation(&(struct request){.size = size, .family = family}, &caller);
}

void *allocate_for(size_t size, enum family family, uintptr_t ip, uintptr_t sp, uintptr_t bp)
{
    struct caller caller = {ip, sp, bp};
    void *block = settings.thorough ? thorough_allocate(size, family, &(struct caller){ip, sp, bp})
                                    : hot_allocate_walking(size, family, caller);
    return block ?: allocate_slowly(size, family, caller);
}

void release_for(void *pointer, enum family family, size_t given_size, uintptr_t ip, uintptr_t sp,
                 uintptr_t bp)
{
    if (rival_serves())
        rival.free(pointer);
    else
        request_release(pointer, family, given_size, &(struct caller){ip, sp, bp});
}

void *allocate_aligned(size_t size, size_t alignment, enum family family, struct caller caller)
{
    if (rival_serves())
        return rival.memalign(alignment, size);
    void *block = alignment <= MIN_ALIGNMENT ? hot_allocate_walking(size, family, caller) : NULL;
    if (block)
        return block;
    return request_allocation(&(struct request){.size = size, .alignment = alignment, .family = family},
                              &caller);
}

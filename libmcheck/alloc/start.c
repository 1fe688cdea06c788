#include "libmcheck/alloc/start.h"

#include "libmcheck/arena/arenas.h"
#include "libmcheck/arena/granules.h"
#include "libmcheck/cache/threads.h"
#include "libmcheck/guard/choice.h"
#include "libmcheck/rt/os/clock.h"
#include "libmcheck/rt/unwind/stack.h"

void heap_start(const struct settings *chosen, uint64_t random)
{
    settings = *chosen;
    settings.own_poison = settings.perturb != 0;
    root_start(random);
    size_classes_start(span_step());
    arenas_start();
    sets_start();
    choice_start(random);
}

void heap_warm_up(struct call *call)
{
    thread_release_set(thread_take_set(call, NO_CLASS));
    clock_milliseconds();
    stack_capture(call->caller, settings.stack_depth);
    bool guards_first = settings.level != LEVEL_FAST;
    struct arena *arena = guards_first ? arenas_pool() : thread_arena(call->thread);
    arena_lock(arena);
    granules_prepare(arena, guards_first ? HEAP_GUARDED : HEAP_DENSE);
    arena_unlock(arena);
}

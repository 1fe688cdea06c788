#include "libmcheck/alloc/start.h"

#include "libmcheck/arena/arenas.h"
#include "libmcheck/cache/set.h"
#include "libmcheck/guard/choice.h"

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

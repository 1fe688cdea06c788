#include "libmcheck/process/self.h"

#include "libmcheck/rt/os/os.h"
#include "libmcheck/rt/random.h"

static uint64_t seed, numbers_drawn;
static uint32_t process_id;

void process_identify(uint64_t chosen_seed)
{
    seed = chosen_seed;
    process_id = os_process_id();
}

bool process_owns_its_memory(void)
{
    return process_id == os_process_id();
}

void process_after_fork(void)
{
    process_id = os_process_id();
}

uint64_t process_random(void)
{
    /* The seed is mixed first, or neighbouring seeds would give one sequence, shifted. */
    uint64_t state = seed;
    state = random_next(&state) + __atomic_fetch_add(&numbers_drawn, 1, __ATOMIC_RELAXED);
    return random_next(&state);
}

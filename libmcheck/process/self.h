/* Which process this is, and its random numbers. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

void process_identify(uint64_t seed);

/* False in the child of vfork, which must change nothing that its parent will see. */
bool process_owns_its_memory(void);
void process_after_fork(void);

/* The next number of the process's one seeded sequence. */
uint64_t process_random(void);

/* Follows processes through fork and exec, to count those that were checked and to name those that were
 * not.  A process that executes several programs counts once. */
#pragma once

#include "cli/run/process_table.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* A program, as exec was given it.  The strings are interned. */
struct program {
    const char *folder; /* that `path` is relative to */
    const char *path;
    const char *command; /* quoted for a shell */
    unsigned flags;      /* enum journal_flag */
};

struct census *census_new(struct process_table *table);
void census_free(struct census *census);

/* One call for each record of that name in the journal.  `process` is a number from the table. */
void census_start(struct census *census, uint64_t image, uint32_t process, const struct program *program);
void census_fork(struct census *census, uint64_t image, uint32_t process, uint64_t parent_image);
void census_announce(struct census *census, uint32_t process, const struct program *program);
void census_exec_failed(struct census *census, uint32_t process);

/* For the program that the runner starts, in the process with this ID. */
void census_exec(struct census *census, uint32_t id, const struct program *program);

/* What runs in this image, or NULL. */
const struct program *census_program(const struct census *census, uint64_t image);

/* What the process runs, or was last about to run; NULL if it was never heard of. */
const struct program *census_program_of_process(const struct census *census, uint32_t process);

uint64_t census_checked(const struct census *census);

/* Whether any of them ran a program that is no system tool. */
bool census_has_own_program(const struct census *census);

/* A new array with a struct program for each that has not reported so far, or has its own allocator. */
GArray *census_unchecked(const struct census *census);

/* Whether any process that was heard of still exists. */
bool census_has_survivors(const struct census *census);

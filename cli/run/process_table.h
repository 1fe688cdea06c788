/* Gives each process of a run a number of its own, from 1 up.  A process ID will not do: it is used again,
 * means another process in each PID namespace, and may not be the one by which the parent knows its child. */
#pragma once

#include "libmcheck/format/journal.h"

#include <stdbool.h>

struct process_table *process_table_new(void);
void process_table_free(struct process_table *table);

/* The process that wrote a record, which is added if it is new. */
uint32_t process_table_writer(struct process_table *table, const struct journal_header *header);

/* The child that `parent` knows by this ID, or 0. */
uint32_t process_table_child(const struct process_table *table, const struct journal_writer *parent,
                             uint32_t id);

/* Adds a child that `parent` has spawned.  Returns 0 instead if that has reported already. */
uint32_t process_table_spawn(struct process_table *table, const struct journal_writer *parent, uint32_t id);

/* The runner, as a parent. */
const struct journal_writer *process_table_runner(const struct process_table *table);

/* The ID by which a process knows itself; and that by which the runner knows it, or 0. */
uint32_t process_table_own_id(const struct process_table *table, uint32_t process);
uint32_t process_table_id_for_runner(const struct process_table *table, uint32_t process);

/* Whether nothing that is known tells the two apart. */
bool pids_agree(struct journal_pid a, struct journal_pid b);

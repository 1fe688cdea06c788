/* Which module holds an address.  Nothing here takes a lock, allocates or changes errno, and all of it
 * works before constructors and in a signal handler.  An entry, once returned, stays valid for ever. */
#pragma once

#include "libmcheck/rt/base.h"
#include "libmcheck/rt/unwind/stack_layout.h"

/* The one record that leads to every module and stack.  depot.c fills in its half for stacks. */
extern HIDDEN struct stack_depot stack_depot;

/* Enters the modules whose paths take system calls to find, before the program can forbid those. */
void modules_start(void);

/* The loaded module that holds `address`, or NULL. */
const struct loaded_module *module_find(uintptr_t address);

/* Whether `address` lies in the same module as this code. */
bool module_is_ours(uintptr_t address);
/* The shared library that holds this code; NULL if we are linked into the program. */
const struct loaded_module *module_of_library(void);

/* The entry with this number, loaded or not; NULL if there is none. */
const struct loaded_module *module_by_number(uint32_t number);

static inline const char *module_path(const struct loaded_module *module)
{
    return (const char *)module->path;
}

/* The last part of its path. */
const char *module_name(const struct loaded_module *module);

/* Marks the entries of modules that the loader no longer has. */
void module_notice_unloads(void);

/* Grows whenever an entry is marked as unloaded. */
uint32_t module_unload_count(void);

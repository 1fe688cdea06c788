/* What can be told about a process's C library without reading its heap. */
#pragma once

#include "cli/target/target.h"

/* The shared glibc, or NULL. */
const struct target_module *libc_module(const struct target *target);

typedef bool word_test(const struct target *target, uint64_t address, uint64_t word, void *context);

/* Whether any word among the variables of `module`, which may be NULL, passes the test. */
bool libc_search_data(const struct target *target, const struct target_module *module, word_test *test,
                      void *context);

/* The message that glibc printed before it aborted, without its newline; or NULL.  Needs no symbols. */
char *libc_abort_message(const struct target *target);

/* A module other than glibc's that defines malloc, or NULL.  Reads every module's symbols. */
const struct target_module *libc_malloc_replacement(const struct target *target);

/* The same by file name alone, which is quick: a module of a well-known allocator, or NULL. */
const struct target_module *libc_known_replacement(const struct target *target);

/* One ELF file with its debug information, opened at load bias 0.  Private to symbols.c. */
#pragma once

#include "cli/model/frame.h"

struct module_file;

/* NULL unless `path` is a regular ELF file.  Separate debug files are looked for beside it, and in the
 * debug folders of `sysroot` (or NULL) and of this machine. */
struct module_file *module_file_open(const char *path, const char *sysroot);
void module_file_close(struct module_file *file);

/* Interned, or NULL. */
const char *module_file_build_id(const struct module_file *file);

/* As symbols_resolve. */
void module_file_resolve(struct module_file *file, const struct frame *place, struct call_stack *stack);

/* As symbols_member, for the functions at a place that has been resolved. */
const char *module_file_member(struct module_file *file, const struct frame *place, uint64_t size,
                               uint64_t offset);

#define DEBUG_FOLDER "/usr/lib/debug"

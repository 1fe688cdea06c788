/* Which function a frame calls, and which of several calls to that function it is.  Together they name a
 * place inside a function in a way that outlasts moved lines and other compiler flags. */
#pragma once

#include "cli/base/range.h"

#include <elfutils/libdwfl.h>
#include <stdbool.h>

/* Where the call instruction that ends just after `offset` leads: to code, or to a slot of the global offset
 * table.  0 if it goes through a register, or if the instruction is no call. */
uint64_t call_site_target(Dwfl_Module *module, uint64_t offset);

/* From the slots of the module's global offset table to the names that it imports, for call_site_import. */
GHashTable *call_site_list_imports(Dwfl_Module *module);

/* The imported symbol that a target stands for, or NULL. */
const char *call_site_import(Dwfl_Module *module, GHashTable *imports, uint64_t target);

/* How many calls with the same target come before the one at `offset`, in the source of `function` or, if
 * that is NULL, in the code.  `extent` is that of the symbol around `offset`. */
unsigned call_site_number(Dwfl_Module *module, struct range extent, uint64_t offset, Dwarf_Die *function);

/* The same for a call that was inlined into `function`. */
unsigned call_site_number_inlined(Dwarf_Die *function, Dwarf_Die *inlined);

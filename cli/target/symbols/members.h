/* Names the member of a struct at an offset in a block.  Debug information does not say what type a block
 * has, but a function that handles it usually has a pointer to a type of just that size. */
#pragma once

#include <elfutils/libdw.h>
#include <stdint.h>

/* As in "row.place.x"; interned.  NULL unless the function's variables and result point to exactly one
 * struct of `size` bytes, or, failing that, to one of which the block can be an array. */
const char *member_in_function(Dwarf_Die *function, uint64_t size, uint64_t offset);

/* What a block is, judged from its first bytes, with no need for debug information:
 *
 *     app::User            it starts with the vtable of a class, which RTTI or else a symbol names
 *     app::User[]          the same, after the count that new[] keeps
 *     string               text
 *     holds &PyDict_Type   it points to a global, as C's objects do to their class or table of methods
 *     untyped, 48 B        none of these */
#pragma once

#include "cli/heaps/heap.h"

#define TYPE_STRING "string"

struct types;

struct types *types_new(const struct heap_model *heap);
void types_free(struct types *types);

/* Interned. */
const char *types_name(struct types *types, uint32_t block);

/* For a word that is in no block: "holds &NAME" if a word shortly before it points to a global, or NULL.
 * Interpreters keep their small objects in mappings of their own. */
const char *types_name_around(struct types *types, uint64_t address);

/* Whether a name from types_name says nothing but the size. */
bool type_is_unknown(const char *name);

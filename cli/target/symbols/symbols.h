/* Functions, files and lines for offsets in modules.  A module's file is opened once, and is used only if
 * its build ID is the one wanted: no answer is better than one from another build. */
#pragma once

#include "cli/model/frame.h"
#include "cli/target/symbols/demangle.h"

typedef struct symbols Symbols;

/* A module is looked for as `executable`, under `sysroot` (either may be NULL), at its own path, and then
 * by build ID among the separate debug files. */
struct symbols *symbols_new(const char *sysroot, const char *executable);
void symbols_free(struct symbols *symbols);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Symbols, symbols_free)

/* Appends `place` (as from frame_at) to `stack` with what is known of it, after a frame for each function
 * that was inlined there.  Answers are cached. */
void symbols_resolve(struct symbols *symbols, const struct frame *place, struct call_stack *stack);

/* The member at `offset` of a block of `size` bytes, judging by the types that the stack's innermost
 * functions point to.  Interned, or NULL. */
const char *symbols_member(struct symbols *symbols, const struct call_stack *stack, uint64_t size,
                           uint64_t offset);

/* Opens the module of `place` now, in case its file goes before it is resolved. */
void symbols_open(struct symbols *symbols, const struct frame *place);

/* One sentence for each module so far that was missing or from another build, with the build ID wanted. */
const GPtrArray *symbols_problems(const struct symbols *symbols);

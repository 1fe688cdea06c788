/* The model's memory contexts.  A grove is a few of them, with cells for their blocks.  One thread at a time
 * has a grove, but not always the same thread. */
#pragma once

#include "fuzz/model/model.h"

void groves_step(struct actor *actor);

/* The rest are for when no other thread is running. */

void groves_delete_all(void);
void groves_forget_all(void);

/* A cell of some context, with a block in it if one can be had. */
struct shadow_block *groves_choose_cell(struct actor *actor);

/* Resets the context of that cell.  False for any other cell. */
bool groves_reset_owner(const struct shadow_block *cell);

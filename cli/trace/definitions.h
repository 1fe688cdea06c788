/* The stacks of one process image, read from its definitions. */
#pragma once

#include "cli/model/frame.h"
#include "cli/trace/images.h"

struct definitions;

struct definitions *definitions_load(struct chunk_file *file, struct chunk_series series);
void definitions_free(struct definitions *definitions);

/* Writes the frames, innermost first and with no symbols, and returns how many.  `frames` has room for
 * STACK_MAX_DEPTH.  A deeper stack, or one that has lost any of its definitions, has none. */
size_t definitions_stack(const struct definitions *definitions, uint32_t stack, struct frame *frames);

/* The line of source that a frame names. */
#pragma once

#include "cli/model/frame.h"

/* Interned, without its indentation, and cut to a screen's width.  NULL if the file is not here. */
const char *source_line(const struct frame *frame);

/* How many earlier lines of the file read the same. */
unsigned source_line_twins(const struct frame *frame);

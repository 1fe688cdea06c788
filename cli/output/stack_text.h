/* Frames and stacks as text, in the shape of the library's reports. */
#pragma once

#include "cli/model/frame.h"

#include <stdio.h>

/* "users.c:41", or else "(MODULE+0xOFFSET)".  For g_free; not yet made printable. */
char *frame_location(const struct frame *frame);

/* "#0 0x55d0c1a011f4 in drop_user users.c:41", with no indentation or newline. */
void print_frame(FILE *out, size_t number, const struct frame *frame);

/* A line for each frame that is shown (shown_frames.h), indented by four. */
void print_stack(FILE *out, const struct call_stack *stack);

/* The same, with the line of source under the program's own innermost frame, if its file is here. */
void print_stack_with_source(FILE *out, const struct call_stack *stack);

/* Writing for people.  Everything printed here passes through printable(), so a program's symbols, paths
 * and arguments can neither drive the terminal nor forge a line. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

enum style { STYLE_PLAIN, STYLE_BOLD, STYLE_DIM, STYLE_ERROR, STYLE_WARNING, STYLE_GOOD, STYLE_PLACE };

/* True for a terminal that is not dumb, unless NO_COLOR is set. */
bool wants_colour(FILE *out);

/* Part of a line, in colour if `out` wants it.  A newline in `format` would be escaped too. */
void print_styled(FILE *out, enum style style, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* A whole line, or the end of one: adds the newline. */
void print_line(FILE *out, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Keeps an output from overwriting an input.  Files are compared, not their names, so a link or another
 * spelling of the path makes no difference.  "-" is standard output as an output, and standard input as an
 * input.  Pipes and devices never conflict, and neither does NULL. */
#pragma once

#include "cli/base/error.h"

#include <sys/types.h>

bool would_overwrite(const char *output, const char *input);

/* The same, as an error to report. */
bool check_no_overwrite(const char *output, const char *input, GError **error);

/* For the inputs that no argument names: the programs, libraries and data that `process` has mapped. */
bool check_not_mapped(const char *output, pid_t process, GError **error);

/* Whether two outputs would end up in one file, which need not exist yet. */
bool outputs_collide(const char *first, const char *second);

/* The format of a printf, and the arguments that it reads or writes through: those of %s, %ls and %n. */
#pragma once

#include "libmcheck/interpose/string_checks.h"

/* Leaves `arguments` as they are.  From a conversion that is not the standard's on, nothing is checked,
 * since it may take any arguments. */
void check_format(struct string_call *call, const void *format, enum width width, va_list arguments);

/* The program has given this conversion a meaning of its own. */
void format_note_redefined(int letter);

/* Included ahead of each of libmcheck's files, so that a program can link the allocator and call it by its
 * internal names.  The program itself, libc and the sanitizers keep their own malloc. */
#pragma once

#include "libmcheck/rt/export.h"

#undef EXPORT_AS
#define EXPORT_AS(name, function) \
    static __typeof__(function) *const unexported_##name __attribute__((unused)) = function;

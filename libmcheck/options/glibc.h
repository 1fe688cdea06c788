/* glibc's own switches: the parameters of mallopt(3), their MALLOC_* variables and their tunables. */
#pragma once

#include "libmcheck/pages/settings.h"

/* The bits of MALLOC_CHECK_ and M_CHECK_ACTION. */
enum check_action { CHECK_PRINTS = 1, CHECK_HALTS = 2, CHECK_BRIEFLY = 4, CHECK_ACTION_UNSET = -1 };

/* An enum check_action, or several. */
int glibc_check_action(void);

/* Reads MALLOC_CHECK_, which has a say in the level, and returns the level that it asks for. */
enum level glibc_level(void);

/* Reads the rest into `chosen`.  As in glibc, a value that makes no sense is ignored. */
void glibc_read_environment(struct settings *chosen);

/* mallopt.  False for a value that glibc refuses. */
bool glibc_set_parameter(struct settings *target, int parameter, int64_t value);

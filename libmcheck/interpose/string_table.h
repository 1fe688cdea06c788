/* The functions of calls.def, as we export them.  Each is one jump, to libc's or to a wrapper that checks the
 * call.  Nothing is looked up until it is first called. */
#pragma once

#include "libmcheck/rt/base.h"

#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysinfo.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/utsname.h>
#include <time.h>

/* The definitions that ours hide: libc's, or those of a library that wraps them too. */
extern HIDDEN struct libc_functions {
#define EVERY_ROW(type, name, parameters, ...) \
    type(*name) parameters; /* NOLINT(bugprone-macro-parentheses) */
#include "libmcheck/interpose/every_row.def"
} libc;

/* wrappers.c defines these. */
#define EVERY_ROW(type, name, parameters, ...) type checked_##name parameters;
#define VARIADIC_ROW(name, parameters) int checked_##name(LIST parameters, ...);
#include "libmcheck/interpose/every_row.def"

/* Until this is called, only the rows that are in force at every level are checked. */
void string_functions_start(bool check);

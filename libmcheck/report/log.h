/* Where the library's text goes: stderr, stdout, or a file that is open only while it is written; and
 * syslog besides, if that is asked for. */
#pragma once

#include "libmcheck/rt/text/text.h"
#include "libmcheck/rt/unwind/module.h"

/* Learns the host's name, before the program can forbid the system call. */
void log_start(void);

/* What a report says of its origin.  The program may be NULL. */
const char *log_host(void);
const struct loaded_module *log_program(void);

void log_write_build_id(struct text *text, const char *before, const struct loaded_module *module,
                        const char *after);

/* The caller holds the report lock from before log_open until after log_close. */
struct text log_open(void);
void log_close(struct text *text);

/* While the log is open.  We make the file private, but it may have been there already; syslog never is. */
bool log_may_hold_heap_bytes(void);

/* From now on, text goes to a copy of the stream's descriptor.  Only for a process that is exiting. */
void log_keep_stream(void);

/* Takes a log apart into lines, and finds in them the library's JSON records and the places that its reports
 * name, whatever stands around those: a time stamp, a test runner's prefix, colour. */
#pragma once

#include "cli/base/error.h"
#include "cli/model/frame.h"

#include <jansson.h>
#include <stdio.h>

enum { LOG_LINE_MAX = 16 << 10, LOG_JSON_LINE_MAX = 16 << 20 };

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* How rsyslog writes a newline in a message. */
#define SYSLOG_NEWLINE "#012"

/* Where in the line a record of log_format=json starts, or NULL. */
const char *log_find_record(const char *line, size_t size);

/* The JSON object at `start`, or NULL.  `*length` is how many of the bytes it took. */
json_t *log_parse_object(const char *start, size_t size, size_t *length);

/* The frames of a record's or a report's stack.  What is not a frame is passed over. */
struct call_stack log_stack_from_json(const json_t *frames);

/* A member's value, interned; or NULL. */
const char *log_json_text(const json_t *object, const char *key);
/* One that is an integer or "0x..."; or 0. */
uint64_t log_json_number(const json_t *object, const char *key);

/* Interned.  The library writes a path's control characters and invalid UTF-8 as \xNN. */
const char *log_unescape(const char *text);

/* Gives each line of `log` to `take`, until that returns false.  A log in UTF-16 is converted first.
 * A line keeps its ending: LF, CR LF, CR or SYSLOG_NEWLINE.  One that is over its limit comes in pieces. */
typedef bool log_line_taker(void *context, const GString *line);
bool log_each_line(FILE *log, log_line_taker *take, void *context, GError **error);

/* Positions are bytes from the line's start. */
struct log_place {
    struct frame frame;
    bool is_numbered;  /* a frame of a stack, rather than the place in a summary */
    unsigned number;   /* of the frame */
    size_t start, end; /* from the "#" or the "(" to the last ")" */
};

typedef struct log_reader LogReader;

struct log_reader *log_reader_new(void);
void log_reader_free(struct log_reader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LogReader, log_reader_free)

/* False if the line, which may hold any bytes, has no place or is over LOG_LINE_MAX.  A place with no build
 * ID gets the latest that was seen for its module. */
bool log_find_place(struct log_reader *reader, const char *line, size_t size, struct log_place *place);

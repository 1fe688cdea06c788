/* Finds the places that the library's reports name in a line of a log, whatever stands around them:
 * a time stamp, a test runner's prefix, colour. */
#pragma once

#include "cli/model/frame.h"

enum { LOG_LINE_MAX = 16 << 10 };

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

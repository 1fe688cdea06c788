/* Turns what a printer writes into a string. */
#pragma once

#include <stdio.h>

struct capture {
    FILE *out;
    char *text;
    size_t size;
};

/* Returns the stream to print to.  `capture` must stay where it is until capture_finish. */
FILE *capture_start(struct capture *capture);

/* All that was printed, for g_free. */
char *capture_finish(struct capture *capture);

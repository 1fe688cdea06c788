/* Adds up the findings and crashes of any number of cores, logs and reports, to one entry a bug. */
#pragma once

#include "cli/base/error.h"
#include "cli/triage/bug.h"

struct triage_settings {
    const char *executable, *sysroot; /* as for symbols_new */
    unsigned jobs;                    /* how many inputs are read at once */
};

typedef struct triage {
    GPtrArray *inputs;          /* of struct input, in the order given */
    GPtrArray *bugs;            /* of struct bug, those in most inputs first */
    GPtrArray *missing_symbols; /* a sentence for each module */
    unsigned inputs_read;
    bool complete; /* every input was read whole */
} Triage;

/* Takes over `inputs`.  One that cannot be read gets its `failure`, and does not stop the rest. */
struct triage *triage_read(GPtrArray *inputs, const struct triage_settings *settings);

struct tally;

/* The last step of that, for inputs that have been read into `tally`. */
struct triage *triage_conclude(GPtrArray *inputs, struct tally *tally);

void triage_free(struct triage *triage);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Triage, triage_free)

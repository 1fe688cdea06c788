/* What a journal (libmcheck/format/journal.h) says about one run of a command: which processes were
 * checked, what they found, and how they ended.  Frames have no symbols yet.  Any bytes may be fed to it:
 * what is not a record is skipped, and noted in `damaged`. */
#pragma once

#include "cli/model/finding.h"
#include "cli/run/endings.h"

struct allocating_stack {
    uint64_t fingerprint;
    struct call_stack frames;
    bool is_system; /* in a system tool, and in none of the user's code */
};

typedef struct ledger {
    bool keeps_system_leaks;
    struct process_table *processes;
    struct census *census;
    struct endings *endings;
    uint64_t system_leaks; /* blocks that were left out of `findings` */
    GPtrArray *findings;   /* struct resolved_finding, each with the command of its process */
    GPtrArray *stacks;     /* struct allocating_stack, each once */
    GPtrArray *notices;    /* interned strings, each once */
    GArray *crash_frames;  /* struct frame: those of every crash, as they came */
    uint32_t injected_in;  /* the latest process in which an allocation was made to fail, or 0 */
    bool damaged;
    int loss; /* if records could not be written: why not, as an errno value */

    GHashTable *known_findings, *known_stacks;
} Ledger;

struct ledger *ledger_new(bool keeps_system_leaks);
void ledger_free(struct ledger *ledger);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ledger, ledger_free)

/* Takes in the whole records at the start of `bytes`, and returns how many bytes it is done with. */
size_t ledger_feed(struct ledger *ledger, const void *bytes, size_t size);

/* For a process that the runner itself saw die.  What that wrote to the journal must have been fed. */
void ledger_note_death(struct ledger *ledger, uint32_t id, int signal);

/* Collects what the readers of all inputs find.  It keeps one finding for each bug, and a few words for each
 * occurrence.  Symbols are resolved here alone, so those of a build are read once. */
#pragma once

#include "cli/triage/bug.h"

typedef struct tally Tally;

struct tally *tally_new(const char *sysroot, const char *executable);
void tally_free(struct tally *tally);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tally, tally_free)

/* One input on its way into a tally. */
struct reading {
    struct tally *tally;
    struct input *input;
};

/* A finding as an input gives it.  Its frames need have no symbols. */
struct sighting {
    struct resolved_finding *finding;
    char *event;                /* as in struct bug */
    const char *host, *program; /* interned, or NULL */
    gint64 time;                /* as from g_get_real_time, or 0 */
    enum source source;
    bool is_brief; /* all that is known is one frame in `stack`, which may not be the access */
};

/* With a finding of this kind and nothing else.  False if there is no such kind. */
bool sighting_start(struct sighting *sighting, const char *kind, enum source source);

/* Takes over the finding and the event.  Any thread may call it.  Until tally_finish the result is the
 * caller's, to raise its count and its last time. */
struct occurrence *tally_add(const struct reading *reading, const struct sighting *sighting);

/* Hands over the bugs, summed up and sorted. */
GPtrArray *tally_finish(struct tally *tally);

/* A new reference to symbols_problems, sorted. */
GPtrArray *tally_missing_symbols(const struct tally *tally);

/* An ISO 8601 time, as in struct sighting. */
gint64 parse_time(const char *text);

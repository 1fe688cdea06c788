/* What the processes of one run did, in a form that can be compared with another run.  Process IDs and the
 * order of processes change from run to run, so they are summed by command, and again by program for those
 * whose arguments change too. */
#pragma once

#include "libmcheck/format/experiment.h"

#include <glib.h>
#include <stdbool.h>

/* From the narrowest. */
enum actor_kind { ACTOR_COMMAND, ACTOR_PROGRAM, ACTOR_WHOLE_RUN };

/* The whole run has only these aspects. */
enum { RUN_STATUS = ASPECT_ENDING, RUN_FINDINGS };

struct actor {
    enum actor_kind kind;
    const char *key, *name; /* interned */
    uint64_t aspects[ASPECTS];
    bool is_unsteady[ASPECTS]; /* it was different in another run that should have been the same */
};

typedef struct conduct Conduct;

struct conduct *conduct_new(int status, unsigned findings);
void conduct_free(struct conduct *conduct);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Conduct, conduct_free)

/* The observation may hold any bytes. */
void conduct_add(struct conduct *conduct, const struct observation *observation);

/* Marks as unsteady each aspect in which `twin` differs. */
void conduct_learn(struct conduct *conduct, const struct conduct *twin);

/* Whether all programs ended alike, where that is steady in `reference`, and with as many findings. */
bool conduct_ends_alike(const struct conduct *reference, const struct conduct *other);

/* The same for all that they did. */
bool conduct_is_alike(const struct conduct *reference, const struct conduct *other);

/* One steady aspect of the reference, in which other runs differ. */
struct symptom {
    struct actor *actor;
    enum aspect aspect;
};

/* Finds the most telling one in which all of `others` (struct conduct) agree with each other. */
bool symptom_find(const struct conduct *reference, const GPtrArray *others, struct symptom *symptom);
bool symptom_shows(struct symptom symptom, const struct conduct *conduct);

/* As in "the output of ./test", for g_free. */
char *symptom_describe(struct symptom symptom);

/* Sentences about the programs that have unsteady aspects. */
GPtrArray *conduct_describe_unsteady(const struct conduct *conduct);

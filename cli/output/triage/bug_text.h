/* The words for one bug, which the text and the page share.  Strings are for g_free, and not yet printable.
 */
#pragma once

#include "cli/triage/triage.h"

#include <stdio.h>

/* "double-free", or for a crash "SIGSEGV". */
const char *bug_kind(const struct bug *bug);

/* "users.c:41 in drop_user", or for damage that was found later, where its block is from. */
char *bug_place(const struct bug *bug);

/* What happened, with the stacks; then how often, when and where. */
void print_bug(FILE *out, const struct bug *bug, bool with_bytes);

/* For files that get passed around: the bytes that were written over a block may be secrets.  May be NULL. */
char *bug_event_without_bytes(const struct bug *bug);

/* "2 bugs in 12 inputs" */
char *triage_sentence(const struct triage *triage);

/* In UTC: "2026-01-31 23:59:59" for people, and ISO 8601 for scripts. */
char *time_for_people(gint64 time);
char *time_for_scripts(gint64 time);

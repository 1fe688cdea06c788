/* The bugs of many inputs: as text, as JSON and as a page. */
#pragma once

#include "cli/triage/triage.h"

#include <stdio.h>

/* The first `limit` bugs in full, and all in the closing table.  0 is no limit. */
void print_triage(FILE *out, const struct triage *triage, size_t limit);
void print_triage_json(FILE *out, const struct triage *triage);
void print_triage_page(FILE *out, const struct triage *triage);

/* The outcome of a replay, as a table and as JSON.  `results` is as from replay_all. */
#pragma once

#include "cli/run/replay.h"

#include <jansson.h>
#include <stdio.h>

void print_replay(FILE *out, const struct plan *plan, const GArray *results, unsigned runs);
json_t *json_replay(const struct trace *trace, const struct plan *plan, const GArray *results, unsigned runs);

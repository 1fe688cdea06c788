/* --hunt: turns damage that was found later into the write that did it, by running the command again with
 * guard pages on the blocks from that site. */
#pragma once

#include "cli/run/runner.h"

/* Whether `other`, from a later run, is the bug behind the damage that `late` found. */
bool hunt_is_same_fault(const struct resolved_finding *late, const struct resolved_finding *other);

/* Replaces each finding whose writer it catches, and adds a note to each whose writer it does not. */
void hunt_findings(struct runner *runner, GPtrArray *findings);

/* For a run without --hunt: gives each of those findings the command that repeats this run with it. */
void hunt_offer(const struct run_settings *settings, GPtrArray *findings);

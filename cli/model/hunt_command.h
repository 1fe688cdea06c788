/* The command that turns damage that was found later into the write that did it. */
#pragma once

#include "cli/model/finding.h"

/* Gives one to each finding that a hunt can help with.  `variables` go before it and `flags` after --hunt;
 * they and `command` are quoted for a shell, and the first two may be empty. */
void findings_offer_hunt(GPtrArray *findings, const char *variables, const char *flags, const char *command);

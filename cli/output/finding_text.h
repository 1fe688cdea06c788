/* A finding as text: the library's own report, with symbols, source lines and colour. */
#pragma once

#include "cli/model/finding.h"

#include <stdio.h>

void print_finding(FILE *out, const struct resolved_finding *finding);

/* Each one, followed by an empty line. */
void print_findings(FILE *out, const GPtrArray *findings);

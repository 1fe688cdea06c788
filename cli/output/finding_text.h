/* A finding as text: the library's own report, with symbols, source lines and colour. */
#pragma once

#include "cli/model/finding.h"

#include <stdio.h>

void print_finding(FILE *out, const struct resolved_finding *finding);

/* Its last lines, if it has such a command. */
void print_hunt_command(FILE *out, const struct resolved_finding *finding);

/* Each one, followed by an empty line. */
void print_findings(FILE *out, const GPtrArray *findings);

/* The report without colour, for g_free. */
char *finding_to_text(const struct resolved_finding *finding);

/* What happened, on one printable line, for g_free. */
char *finding_sentence(const struct resolved_finding *finding);

/* "double-free users.c:41 in drop_user", printable, for g_free. */
char *finding_title(const struct resolved_finding *finding);

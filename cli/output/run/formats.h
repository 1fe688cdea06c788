/* The result of `heapward run`, in each format that --report offers. */
#pragma once

#include "cli/run/run.h"

#include <stdio.h>

void print_run_text(FILE *out, const struct run_result *result);
void print_run_json(FILE *out, const struct run_result *result);
void print_run_junit(FILE *out, const struct run_result *result);
void print_run_sarif(FILE *out, const struct run_result *result);
void print_run_github(FILE *out, const struct run_result *result);
void print_run_suppressions(FILE *out, const struct run_result *result);

/* The closing lines of the text. */
void print_run_summary(FILE *out, const struct run_result *result);

/* A new array of printable sentences: all that a reader should know, apart from the findings. */
GPtrArray *run_warnings(const struct run_result *result);

/* Where an annotation belongs: the innermost frame whose file is in the repository, with that file's path
 * there; or else the innermost that is not the system's, with `*path` NULL.  NULL if there is no frame. */
const struct frame *annotated_frame(const struct resolved_finding *finding, const char **path);

/* The same for one stack. */
const struct frame *annotated_frame_in(const struct call_stack *stack, const char **path);

/* The result of `heapward run`, in each format that --report offers. */
#pragma once

#include "cli/run/result.h"

#include <stdio.h>

void print_run_text(FILE *out, const struct run_result *result);
void print_run_json(FILE *out, const struct run_result *result);
void print_run_junit(FILE *out, const struct run_result *result);
void print_run_sarif(FILE *out, const struct run_result *result);
void print_run_github(FILE *out, const struct run_result *result);
void print_run_suppressions(FILE *out, const struct run_result *result);

/* The closing lines of the text. */
void print_run_summary(FILE *out, const struct run_result *result);

/* A new array of printable sentences: all that a reader should know, apart from findings and crashes. */
GPtrArray *run_warnings(const struct run_result *result);

/* Whether print_run_github has anything to print. */
bool run_has_annotations(const struct run_result *result);

/* How many of the result's crashes a report lists by themselves: all, or none if they are findings. */
unsigned crashes_to_list(const struct run_result *result);

/* A crash as one printable line, and with its stack too.  Both are for g_free. */
char *crash_sentence(const struct resolved_finding *crash);
char *crash_to_text(const struct resolved_finding *crash);
void print_crash(FILE *out, const struct resolved_finding *crash);

/* Where an annotation belongs: the innermost frame whose file is in the repository, with that file's path
 * there; or else the innermost that is not the system's, with `*path` NULL.  NULL if there is no frame. */
const struct frame *annotated_frame(const struct resolved_finding *finding, const char **path);

/* The same for one stack. */
const struct frame *annotated_frame_in(const struct call_stack *stack, const char **path);

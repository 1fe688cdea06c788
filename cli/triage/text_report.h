/* Reads back a report that describe_finding wrote, a line at a time.  Lines have no endings. */
#pragma once

#include "cli/run/log.h"
#include "cli/triage/tally.h"

struct text_report {
    struct sighting sighting;
    unsigned number; /* that the process gave it, or 0 */

    char *prefix;             /* what stood before its first line */
    struct call_stack *stack; /* that frames now go to, or NULL */
    bool is_at_neighbour;
};

/* NULL unless the line is a report's first.  A brief report has no other. */
struct text_report *text_report_start(struct log_reader *places, const char *line);

/* Higher for a line whose prefix is more like that of the report's first. */
uint64_t text_report_likeness(const struct text_report *report, const char *line);

/* Passes over a line that is not the library's.  False after the report's last. */
bool text_report_add(struct text_report *report, struct log_reader *places, const char *line);

/* Leaves the sighting's finding and event, for tally_add. */
void text_report_free(struct text_report *report);

/* For a line that says how often a finding was seen.  `*number` is its report's, or 0. */
bool text_repeat_parse(const char *line, struct sighting *repeat, unsigned *number);

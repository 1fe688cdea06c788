/* Findings in JSON: the library's records, and the reports of `heapward run` and `heapward verify`. */
#pragma once

#include "cli/run/log.h"
#include "cli/triage/tally.h"

/* False if `object` has no kind that we know. */
bool sighting_from_json(struct sighting *sighting, const json_t *object, enum source source);

/* Whether a file that starts so is one of heapward's documents.  It looks at no more than this many bytes. */
enum { REPORT_START_SIZE = 64 };
bool starts_like_report(const char *start, size_t size);

/* One document, or several in a row. */
bool read_report(const struct reading *reading, FILE *file, GError **error);

/* Adds the findings and crashes of a document.  False if it is of a sort that has none. */
bool add_report(const struct reading *reading, const json_t *report);

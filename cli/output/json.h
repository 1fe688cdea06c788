/* The pieces that every command's JSON shares.  Each function returns a new reference, to be handed to
 * json_object_set_new, json_array_append_new or json_pack's "o". */
#pragma once

#include "cli/model/finding.h"

#include <jansson.h>
#include <stdio.h>

/* {"schema": 1, "complete": ...}, for a command to add its keys to. */
json_t *json_document(bool complete);

/* For jansson's writers: as ASCII, so that no control character of a program's reaches a terminal. */
#define JSON_HARMLESS JSON_ENSURE_ASCII

/* Writes `document` with a final newline, and releases it. */
void json_print(FILE *out, json_t *document);

/* Any bytes: invalid UTF-8 becomes U+FFFD, and NULL becomes null. */
json_t *json_text(const char *text);
json_t *json_texts(const GPtrArray *texts);
/* "0x..." */
json_t *json_address(uint64_t address);
/* A count or a size; saturates at what jansson holds. */
json_t *json_count(uint64_t count);
/* {"blocks": ..., "bytes": ...} */
json_t *json_totals(uint64_t blocks, uint64_t bytes);

json_t *json_frame(const struct frame *frame);
json_t *json_stack(const struct call_stack *stack);
/* null for BLOCK_NONE. */
json_t *json_block(const struct resolved_block *block);
json_t *json_finding(const struct resolved_finding *finding);
json_t *json_findings(const GPtrArray *findings);

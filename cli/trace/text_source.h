/* Reads the text of glibc's mtrace as records.  It has one frame a call, and no threads; a record's time is
 * its line's number.  Lines longer than 16 KiB count as damaged. */
#pragma once

#include "cli/model/frame.h"
#include "cli/trace/record.h"

struct text_source;

bool text_starts_with(const uint8_t *bytes, size_t size);

/* Whether some line in these bytes, from the middle of such a text, opens as a call does. */
bool text_holds_a_call(const uint8_t *bytes, size_t size);

struct text_source *text_source_new(struct chunk_file *file);
void text_source_free(struct text_source *source);

bool text_source_next(struct text_source *source, struct call_record *record);

/* The caller that a record's `stack` stands for; NULL for 0. */
const struct frame *text_source_frame(const struct text_source *source, uint32_t stack);

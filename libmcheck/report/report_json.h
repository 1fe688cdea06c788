/* The log's records under log_format=json: one object a line, with the keys that libmcheck(7) lists.  The
 * caller has the log open. */
#pragma once

#include "libmcheck/format/finding.h"
#include "libmcheck/rt/text/text.h"
#include "libmcheck/rt/unwind/stack.h"

/* Gives the frames of the stack that has `role`, and their number. */
typedef unsigned frame_loader(const void *context, enum stack_role role, const struct stack_frame **frames);

void json_write_finding(struct text *text, const struct finding *finding, unsigned number, frame_loader *load,
                        const void *context);
void json_write_repeat(struct text *text, const struct finding *finding, unsigned number);
void json_write_notice(struct text *text, const char *line);

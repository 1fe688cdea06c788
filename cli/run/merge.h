/* Makes one entry of findings that are the same fault: those that have the same fingerprint and lie on the
 * same lines. */
#pragma once

#include "cli/model/finding.h"

typedef struct merger Merger;

struct merger *merger_new(void);
void merger_free(struct merger *merger);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Merger, merger_free)

/* Takes over the finding. */
void merger_add(struct merger *merger, struct resolved_finding *finding);

/* Hands over the entries, errors before leaks and otherwise in the order in which they came. */
GPtrArray *merger_finish(struct merger *merger);

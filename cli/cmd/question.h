/* What the commands that question a heap's blocks share: opening it, and choosing a grouping. */
#pragma once

#include "cli/analysis/groups.h"
#include "cli/cmd/heap_flags.h"

/* As in: g_auto(Question) question = {0}; */
typedef struct question {
    struct target *target;
    struct heap_model *heap;
    struct survey *survey;
} Question;

/* Reads the blocks and any other `parts`, and says on standard error what is missing. */
bool question_open(struct question *question, const struct target_source *source, unsigned parts,
                   struct wrappers *wrappers, GError **error);
void question_clear(struct question *question);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Question, question_clear)

/* For --by.  Leaves `*by` as it is if `text` is NULL. */
bool parse_grouping(const char *text, enum grouping *by, GError **error);

/* Fails for sites and contexts under an allocator that has none. */
bool check_grouping(const struct survey *survey, enum grouping by, GError **error);

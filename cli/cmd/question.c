#include "cli/cmd/question.h"

#include "cli/output/heap/heap_report.h"

bool question_open(struct question *question, const struct target_source *source, unsigned parts,
                   struct wrappers *wrappers, GError **error)
{
    question->target = target_open(source, error);
    if (!question->target)
        return false;

    question->heap = heap_read(question->target, HEAP_BLOCKS | parts, error);
    if (!question->heap)
        return false;
    print_heap_caveats(stderr, question->heap);
    question->survey = survey_new(question->heap, wrappers);
    return true;
}

void question_clear(struct question *question)
{
    g_clear_pointer(&question->survey, survey_free);
    g_clear_pointer(&question->heap, heap_free);
    g_clear_pointer(&question->target, target_close);
}

bool parse_grouping(const char *text, enum grouping *by, GError **error)
{
    return parse_choice("grouping", text, grouping_names, GROUPINGS, by, error);
}

bool check_grouping(const struct survey *survey, enum grouping by, GError **error)
{
    const struct allocator *allocator = survey->heap->allocator;
    if (by == BY_SITE ? allocator->records_stacks : by != BY_CONTEXT || allocator->has_contexts)
        return true;
    return fail(error, "%s used %s, which records no %ss; try --by type, or run the program under libmcheck",
                survey->heap->target->name, allocator->name, grouping_names[by]);
}

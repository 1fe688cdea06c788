#include "cli/analysis/survey.h"

#include "cli/base/order.h"

#include <stdlib.h>

enum { DEEPEST_CONTEXT_NAME = 16 };

struct survey *survey_new(const struct heap_model *heap, struct wrappers *wrappers)
{
    struct survey *survey = g_new(struct survey, 1);
    *survey = (struct survey){heap, roots_find(heap), sites_new(heap, wrappers), types_new(heap)};
    return survey;
}

void survey_free(struct survey *survey)
{
    if (!survey)
        return;
    g_array_unref(survey->roots);
    sites_free(survey->sites);
    types_free(survey->types);
    g_free(survey);
}

static int by_number(const void *key, const void *element)
{
    uint32_t wanted = *(const uint32_t *)key, number = ((const struct heap_context *)element)->number;
    return COMPARE(wanted, number);
}

const char *survey_context_name(const struct survey *survey, uint32_t context)
{
    if (context == 0)
        return NULL;
    const GArray *contexts = survey->heap->contexts;
    g_autoptr(GString) path = g_string_new(NULL);
    for (unsigned depth = 0; context != 0 && depth < DEEPEST_CONTEXT_NAME; depth++) {
        const struct heap_context *found =
            contexts->len > 0 ? bsearch(&context, contexts->data, contexts->len, sizeof *found, by_number)
                              : NULL;
        g_autofree char *name =
            found ? g_strndup(found->name, sizeof found->name) : g_strdup_printf("#%u", context);
        if (depth > 0)
            g_string_prepend_c(path, '/');
        g_string_prepend(path, name);
        context = found ? found->parent : 0;
    }
    return g_intern_string(path->str);
}

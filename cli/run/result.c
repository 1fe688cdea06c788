#include "cli/run/result.h"

void run_result_free(struct run_result *result)
{
    if (!result)
        return;
    g_free(result->command);
    g_array_unref(result->unchecked);
    g_array_unref(result->skipped_checks);
    g_ptr_array_unref(result->crashes);
    g_ptr_array_unref(result->findings);
    g_ptr_array_unref(result->suppressed);
    g_ptr_array_unref(result->notices);
    g_free(result);
}

#include "cli/output/trace/folded.h"

#include "cli/base/printable.h"

#include <inttypes.h>

static void write_path(FILE *out, const struct call_tree *tree, uint32_t node)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (; node != CALL_TREE_ROOT; node = call_tree_node(tree, node)->parent)
        g_ptr_array_add(names, g_strdelimit(printable(call_tree_node(tree, node)->name), ";", ':'));
    for (size_t i = names->len; i-- > 0;)
        fprintf(out, "%s%c", (char *)names->pdata[i], i > 0 ? ';' : ' ');
}

void folded_write(FILE *out, const struct call_tree *tree, unsigned measure)
{
    g_autoptr(CallTree) merged = call_tree_by_name(tree);
    for (uint32_t node = CALL_TREE_ROOT + 1; node < merged->nodes->len; node++) {
        uint64_t value = call_tree_node(merged, node)->own[measure];
        if (value == 0)
            continue;
        write_path(out, merged, node);
        fprintf(out, "%" PRIu64 "\n", value);
    }
}

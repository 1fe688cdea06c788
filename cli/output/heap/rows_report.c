#include "cli/output/heap/rows_report.h"

#include "cli/base/units.h"
#include "cli/output/json.h"
#include "cli/output/stack_text.h"
#include "cli/output/terminal.h"

enum { ROWS_WITH_STACKS = 3, MOST_SHRUNK = 3 };

static void print_key(FILE *out, const struct row *row, bool with_stack)
{
    print_styled(out, STYLE_PLAIN, "%s", row->key);
    if (row->type)
        print_styled(out, STYLE_PLACE, "  %s", row->type);
    if (row->holder)
        print_styled(out, STYLE_PLAIN, row->holder[0] == '(' ? "  %s" : "  (held by %s)", row->holder);
    if (row->shared > 0 && row->shared == (uint64_t)row->bytes)
        print_styled(out, STYLE_DIM, "  (shared with other roots)");
    else if (row->shared > 0)
        print_styled(out, STYLE_DIM, "  (%s shared with other roots)", human_size(row->shared).text);
    fputc('\n', out);
    for (size_t i = 0; with_stack && i < row->stack.count; i++) {
        fputs("                ", out);
        print_frame(out, i, &row->stack.frames[i]);
        fputc('\n', out);
    }
}

static void print_amounts(FILE *out, uint64_t blocks, uint64_t bytes, uint64_t all_bytes)
{
    fprintf(out, "%10s %5.1f%% %12s  ", human_size(bytes).text,
            all_bytes ? 100.0 * (double)bytes / (double)all_bytes : 0, human_count(blocks).text);
}

void print_rows(FILE *out, const char *title, const struct rows *rows)
{
    print_styled(out, STYLE_BOLD, "%10s %6s %12s  %s", "bytes", "share", "blocks", title);
    fputc('\n', out);
    uint64_t other_blocks = (uint64_t)rows->blocks, other_bytes = (uint64_t)rows->bytes;
    for (size_t i = 0; i < rows->list->len; i++) {
        const struct row *row = rows_at(rows, i);
        print_amounts(out, (uint64_t)row->blocks, (uint64_t)row->bytes, (uint64_t)rows->bytes);
        print_key(out, row, i < ROWS_WITH_STACKS && !row->type);
        other_blocks -= (uint64_t)row->blocks;
        other_bytes -= (uint64_t)row->bytes;
    }
    if (rows->omitted > 0) {
        print_amounts(out, other_blocks, other_bytes, (uint64_t)rows->bytes);
        print_line(out, "(%s more; --limit 0 shows all)", human_count(rows->omitted).text);
    }
}

void print_changes(FILE *out, const char *title, const struct rows *changes, size_t limit)
{
    print_styled(out, STYLE_BOLD, "%11s %12s  %s", "bytes", "blocks", title);
    fputc('\n', out);
    size_t count = changes->list->len, hidden = 0;
    for (size_t i = 0; i < count; i++) {
        const struct row *row = rows_at(changes, i);
        if (limit > 0 && (row->bytes < 0 ? count - i > MIN(limit, MOST_SHRUNK) : i >= limit)) {
            hidden++;
            continue;
        }
        fprintf(out, "%11s %12s  ", human_size_change(row->bytes).text, human_count_change(row->blocks).text);
        print_key(out, row, i == 0 && row->bytes > 0);
    }
    if (hidden > 0)
        print_line(out, "%26s(%s more; --limit 0 shows all)", "", human_count(hidden).text);
}

json_t *json_rows(const struct rows *rows)
{
    json_t *list = json_array();
    for (size_t i = 0; i < rows->list->len; i++) {
        const struct row *row = rows_at(rows, i);
        json_t *object = json_pack("{so sI sI}", "key", json_text(row->key), "blocks",
                                   (json_int_t)row->blocks, "bytes", (json_int_t)row->bytes);
        if (row->sample != 0)
            json_object_set_new(object, "sample", json_address(row->sample));
        if (row->type)
            json_object_set_new(object, "type", json_text(row->type));
        if (row->holder)
            json_object_set_new(object, "root", json_text(row->holder));
        if (row->shared > 0)
            json_object_set_new(object, "shared_bytes", json_count(row->shared));
        if (row->stack.count > 0)
            json_object_set_new(object, "stack", json_stack(&row->stack));
        json_array_append_new(list, object);
    }
    return list;
}

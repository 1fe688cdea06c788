#include "cli/analysis/rows.h"

#include "cli/base/order.h"

#include <string.h>

static void row_free(void *data)
{
    struct row *row = data;
    call_stack_clear(&row->stack);
    g_free(row);
}

struct rows *rows_new(void)
{
    struct rows *rows = g_new0(struct rows, 1);
    rows->list = g_ptr_array_new_with_free_func(row_free);
    rows->by_key = g_hash_table_new(g_str_hash, g_str_equal);
    return rows;
}

void rows_free(struct rows *rows)
{
    if (!rows)
        return;
    g_hash_table_unref(rows->by_key);
    g_ptr_array_unref(rows->list);
    g_free(rows);
}

/* Sizes in a damaged input can be anything, so sums wrap rather than overflow. */
static int64_t sum(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

static int64_t difference(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a - (uint64_t)b);
}

struct row *rows_add(struct rows *rows, const char *key, int64_t blocks, int64_t bytes)
{
    struct row *row = g_hash_table_lookup(rows->by_key, key);
    if (!row) {
        row = g_new0(struct row, 1);
        row->key = g_intern_string(key);
        g_ptr_array_add(rows->list, row);
        g_hash_table_insert(rows->by_key, (void *)row->key, row);
    }
    row->blocks = sum(row->blocks, blocks);
    row->bytes = sum(row->bytes, bytes);
    rows->blocks = sum(rows->blocks, blocks);
    rows->bytes = sum(rows->bytes, bytes);
    return row;
}

static int largest_first(const void *left, const void *right)
{
    const struct row *a = *(struct row *const *)left, *b = *(struct row *const *)right;
    if (a->bytes != b->bytes)
        return COMPARE(b->bytes, a->bytes);
    if (a->blocks != b->blocks)
        return COMPARE(b->blocks, a->blocks);
    return strcmp(a->key, b->key);
}

static int most_blocks_first(const void *left, const void *right)
{
    const struct row *a = *(struct row *const *)left, *b = *(struct row *const *)right;
    return a->blocks != b->blocks ? COMPARE(b->blocks, a->blocks) : largest_first(left, right);
}

static void sort(struct rows *rows, GCompareFunc order, size_t limit)
{
    g_hash_table_remove_all(rows->by_key);
    g_ptr_array_sort(rows->list, order);
    if (limit > 0 && limit < rows->list->len) {
        rows->omitted += rows->list->len - limit;
        g_ptr_array_set_size(rows->list, (int)limit);
    }
}

void rows_sort(struct rows *rows, size_t limit)
{
    sort(rows, largest_first, limit);
}

void rows_sort_by_blocks(struct rows *rows, size_t limit)
{
    sort(rows, most_blocks_first, limit);
}

static void add_change(struct rows *changes, const struct row *model, int64_t blocks, int64_t bytes)
{
    if (blocks == 0 && bytes == 0)
        return;
    struct row *row = rows_add(changes, model->key, blocks, bytes);
    row->stack = call_stack_copy(&model->stack);
    row->sample = model->sample;
}

struct rows *rows_difference(const struct rows *before, const struct rows *after)
{
    static const struct row none;
    struct rows *changes = rows_new();
    for (size_t i = 0; i < after->list->len; i++) {
        const struct row *new = rows_at(after, i), *old = g_hash_table_lookup(before->by_key, new->key);
        old = old ? old : &none;
        add_change(changes, new, difference(new->blocks, old->blocks), difference(new->bytes, old->bytes));
    }
    for (size_t i = 0; i < before->list->len; i++) {
        struct row gone = *rows_at(before, i);
        gone.sample = 0;
        if (!g_hash_table_contains(after->by_key, gone.key))
            add_change(changes, &gone, difference(0, gone.blocks), difference(0, gone.bytes));
    }
    return changes;
}

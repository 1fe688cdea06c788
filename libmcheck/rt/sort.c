/* Heapsort. */
#include "libmcheck/rt/sort.h"

struct sorting {
    char *items;
    size_t item_size;
    bool (*precedes)(const void *, const void *);
};

static char *item(const struct sorting *sorting, size_t index)
{
    return sorting->items + index * sorting->item_size;
}

static void swap(const struct sorting *sorting, size_t first, size_t second)
{
    char *a = item(sorting, first), *b = item(sorting, second);
    for (size_t i = 0, size = sorting->item_size; i < size; i++) {
        char kept = a[i];
        a[i] = b[i];
        b[i] = kept;
    }
}

static void sift_down(const struct sorting *sorting, size_t parent, size_t count)
{
    for (size_t child; (child = 2 * parent + 1) < count; parent = child) {
        if (child + 1 < count && sorting->precedes(item(sorting, child), item(sorting, child + 1)))
            child++;
        if (!sorting->precedes(item(sorting, parent), item(sorting, child)))
            return;
        swap(sorting, parent, child);
    }
}

void sort_items(void *items, size_t count, size_t item_size, bool (*precedes)(const void *, const void *))
{
    const struct sorting sorting = {items, item_size, precedes};
    for (size_t parent = count / 2; parent-- > 0;)
        sift_down(&sorting, parent, count);
    while (count-- > 1) {
        swap(&sorting, 0, count);
        sift_down(&sorting, 0, count);
    }
}

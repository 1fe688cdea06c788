/* Memory freed in one size serves other sizes, and goes back to the system within a second of light use. */
#include "tests/correct/check.h"

static void fill_and_free(size_t size)
{
    void **list = NULL;
    for (size_t i = 0; i < (96 << 20) / size; i++) {
        void **p = malloc(size);
        CHECK(p, "malloc failed");
        memset(p, 1, size);
        *p = list;
        list = p;
        if (i % 8192 == 0)
            rss_at_most(240, "with at most 96 MiB live");
    }
    rss_at_most(240, "with 96 MiB live");
    while (list) {
        void **next = *list;
        free(list);
        list = next;
    }
}

int main(void)
{
    size_t sizes[] = {1 << 20, 20000, 3000, 500, 112};
    for (int i = 0; i < 5; i++)
        fill_and_free(sizes[i]);
    for (int i = 0; i < 100; i++) {
        free(malloc(100 + i * 10));
        usleep(10000);
    }
    rss_at_most(48, "a second after freeing everything");
    return 0;
}

/* Impossible sizes give NULL and ENOMEM and spare the old block, zero sizes work, and free keeps errno. */
#include "tests/correct/check.h"

#include <errno.h>
#include <malloc.h>

#define REFUSED(call)                                                                             \
    do {                                                                                          \
        errno = 0;                                                                                \
        void *got = (call);                                                                       \
        CHECK(!got && errno == ENOMEM, "%s with n=%#zx gave %p, errno %d", #call, n, got, errno); \
    } while (0)

int main(void)
{
    static volatile size_t huge[] = {SIZE_MAX,        SIZE_MAX - 7,         SIZE_MAX - 31,
                                     SIZE_MAX - 4095, SIZE_MAX - (4 << 20), SIZE_MAX / 2 + 2,
                                     SIZE_MAX / 2,    (size_t)1 << 60};
    char *small = strdup("intact"), *large = calloc(1, 1 << 20);
    CHECK(small && large, "malloc failed");
    for (size_t i = 0; i < sizeof huge / sizeof *huge; i++) {
        size_t n = huge[i];
        void *p = &n;
        REFUSED(malloc(n));
        REFUSED(calloc(n, 2));
        REFUSED(calloc(16, n));
        REFUSED(realloc(small, n));
        REFUSED(realloc(large, n));
        REFUSED(reallocarray(small, n, 16));
        REFUSED(memalign(4096, n));
        REFUSED(aligned_alloc(64, n & -64));
        REFUSED(valloc(n));
        REFUSED(pvalloc(n));
        CHECK(posix_memalign(&p, 1 << 20, n) == ENOMEM && p == &n, "posix_memalign(%#zx) not refused cleanly",
              n);
        CHECK(!strcmp(small, "intact") && !large[(1 << 20) - 1], "a failed realloc damaged its block");
    }
    void *a = malloc(0), *b = calloc(0, huge[0]), *c = realloc(NULL, 0);
    CHECK(a && b && c && a != b && b != c && a != c, "zero sizes did not give distinct blocks");
    CHECK(realloc(small, 0) == NULL, "realloc to zero did not free the block");
    free(a);
    free(b);
    free(c);
    free(large);
    for (size_t n = 1; n <= 16 << 20; n *= 2) {
        void *p = malloc(n);
        errno = EDOM;
        free(p);
        free(NULL);
        CHECK(errno == EDOM, "free of %zu bytes set errno to %d", n, errno);
    }
    return 0;
}

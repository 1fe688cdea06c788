/* Memory contexts.  usage: contexts SCENE [SIZE].  It exits 0 if the scene's claims hold. */
/* NOLINTBEGIN(clang-analyzer-*,bugprone-*): the errors are the point */
#include "libmcheck/include/heapward/mcheck.h"

#include <errno.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CLAIM(condition) \
    ((condition) ? (void)0 : (dprintf(2, "not so, line %d: %s\n", __LINE__, #condition), _exit(1)))

static mcheck_context *server, *request;
static size_t size;

static struct mcheck_context_statistics totals(mcheck_context *context, enum mcheck_scope scope)
{
    struct mcheck_context_statistics statistics;
    mcheck_context_get_statistics(context, scope, &statistics, sizeof statistics);
    return statistics;
}

static long resident_mib(void)
{
    long pages = 0;
    FILE *file = fopen("/proc/self/statm", "r");
    CLAIM(fscanf(file, "%*d %ld", &pages) == 1);
    fclose(file);
    return pages * getpagesize() >> 20;
}

static void keeps_accounts(void)
{
    mcheck_context_create("inner", request);
    char *text = mcheck_context_strdup(request, "four"), *zeros = mcheck_context_calloc(request, 100, size);
    char *aligned = mcheck_context_aligned_alloc(server, 4096, size);
    CLAIM(!strcmp(text, "four") && !zeros[0] && !zeros[100 * size - 1] && (size_t)aligned % 4096 == 0);
    CLAIM(malloc_usable_size(aligned) == size && totals(server, MCHECK_CONTEXT_ALONE).blocks == 1);
    text = realloc(text, 5000000);
    text = realloc(text, 9000000);
    free(zeros);
    struct mcheck_context_statistics all = totals(server, MCHECK_WITH_DESCENDANTS);
    CLAIM(!strcmp(text, "four") && all.blocks == 2 && all.requested_bytes == 9000000 + size &&
          all.children == 2);
    CLAIM(!mcheck_context_alloc(server, (size_t)-1) && errno == ENOMEM);
    CLAIM(!mcheck_context_aligned_alloc(server, 48, 1) && errno == EINVAL);
    mcheck_context_reset(server);
    all = totals(server, MCHECK_WITH_DESCENDANTS);
    CLAIM(all.blocks == 0 && all.held_bytes == 0 && all.children == 0);
}

static void reuses_freed_blocks(void)
{
    for (int i = 0; i < 20000; i++)
        free(mcheck_context_alloc(request, 1000));
    CLAIM(totals(request, MCHECK_CONTEXT_ALONE).held_bytes < 256 * 1024);
}

static void gives_memory_back(void)
{
    long before = resident_mib();
    for (size_t total = 0; total < 128 << 20; total += 24 + total % 3000)
        memset(mcheck_context_alloc(request, 24 + total % 3000), 1, 24 + total % 3000);
    CLAIM(resident_mib() > before + 100);
    mcheck_context_delete(server);
    CLAIM(resident_mib() <= before + 8);
}

static void overflow(void)
{
    ((char *)mcheck_context_alloc(request, size))[size] = 0;
    mcheck_context_reset(request);
}

static void write_after_reset(void)
{
    char *block = mcheck_context_alloc(request, size);
    mcheck_context_reset(server);
    block[0] = 0;
    for (int round = 0; round < 8; round++) {
        mcheck_context_alloc(server, size);
        mcheck_context_reset(server);
    }
}

static void free_after_reset(void)
{
    char *block = mcheck_context_alloc(request, size);
    mcheck_context_reset(request);
    mcheck_context_alloc(request, size);
    free(block);
}

static void use_after_delete(void)
{
    mcheck_context_delete(server);
    mcheck_context_alloc(request, size);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {
        {"accounts", keeps_accounts},  {"reuse", reuses_freed_blocks}, {"memory", gives_memory_back},
        {"overflow", overflow},        {"write", write_after_reset},   {"free", free_after_reset},
        {"deleted", use_after_delete},
    };
    size = argc > 2 ? strtoul(argv[2], NULL, 0) : 0;
    server = mcheck_context_create("server", NULL);
    request = mcheck_context_create("request", server);
    for (size_t i = 0; argc > 1 && i < sizeof scenes / sizeof *scenes; i++)
        if (strcmp(argv[1], scenes[i].name) == 0)
            return scenes[i].play(), 0;
    return 2;
}
/* NOLINTEND(clang-analyzer-*,bugprone-*) */

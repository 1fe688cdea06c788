/* A thread can allocate while another holds the loader's locks and waits for it, and while plugins come and
 * go. */
#include "tests/correct/check.h"

#include <execinfo.h>
#include <link.h>
#include <stdatomic.h>

static void *use_heap(void *arg)
{
    for (size_t n = 16; n <= 1 << 18; n *= 4)
        free(malloc(n));
    return arg;
}

static int wait_for_allocating_thread(void)
{
    pthread_t t;
    return pthread_create(&t, NULL, use_heap, NULL) || pthread_join(t, NULL);
}

#ifdef PLUGIN
static int failed;
__attribute__((constructor)) static void loaded(void)
{
    failed = wait_for_allocating_thread();
}

void *make(void)
{
    return failed ? NULL : calloc(1, 100);
}
#else

static atomic_int stop;
static int visit_and_wait(struct dl_phdr_info *info, size_t size, void *arg)
{
    return wait_for_allocating_thread();
}

static int visit(struct dl_phdr_info *info, size_t size, void *arg)
{
    use_heap(NULL);
    return 0;
}

static void *worker(void *walks_modules)
{
    for (void *frames[16]; !stop; usleep(20))
        if (walks_modules)
            dl_iterate_phdr(visit, NULL);
        else
            free(backtrace_symbols(frames, backtrace(frames, 16)));
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t t[2];
    CHECK(!dl_iterate_phdr(visit_and_wait, NULL), "no thread");
    for (long i = 0; i < 2; i++)
        CHECK(!pthread_create(&t[i], NULL, worker, (void *)i), "no thread");
    for (int i = 0; i < 300; i++) {
        void *plugin = open_plugin(argv[0], RTLD_NOW);
        void *block = ((void *(*)(void))dlsym(plugin, "make"))();
        CHECK(block && !dlclose(plugin), "the plugin failed");
        free(block);
    }
    stop = 1;
    return pthread_join(t[0], NULL) || pthread_join(t[1], NULL);
}
#endif

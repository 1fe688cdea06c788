/* The heap works on the smallest thread stack and on coroutine stacks entered with a junk frame pointer. */
#include "tests/correct/check.h"

#include <sys/mman.h>
#include <ucontext.h>

static void use_heap(void)
{
    for (size_t n = 8; n <= 4 << 20; n *= 2) {
        char *p = calloc(1, n);
        CHECK(p && (p = realloc(p, 2 * n)), "allocation failed on a small stack");
        free(p);
        free(aligned_alloc(4096, 4096));
    }
}

static void *thread_main(void *arg)
{
    use_heap();
    return arg;
}

static void run_coroutine(char *stack, size_t size, char *unreadable)
{
    ucontext_t back, coroutine;
    memset(stack, 0xa8, size);
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = size};
    coroutine.uc_link = &back;
    makecontext(&coroutine, use_heap, 0);
#ifdef __x86_64__
    coroutine.uc_mcontext.gregs[REG_RBP] = (greg_t)unreadable; /* an ordinary register in optimised code */
#endif
    CHECK(!swapcontext(&back, &coroutine), "swapcontext failed");
}

int main(void)
{
    pthread_t t;
    pthread_attr_t attr;
    pthread_attr_init(&attr);
    pthread_attr_setstacksize(&attr, PTHREAD_STACK_MIN);
    int error = pthread_create(&t, &attr, thread_main, NULL);
    CHECK(!error, "cannot start a thread with the minimum stack: %s", strerror(error));
    pthread_join(t, NULL);
    size_t page = getpagesize(), size = 16 << 10;
    char *fenced = mmap(NULL, size + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
         *on_heap = malloc(size);
    CHECK(on_heap && fenced != MAP_FAILED && !mprotect(fenced + page, size, PROT_READ | PROT_WRITE),
          "no stack");
    run_coroutine(fenced + page, size, fenced + page + size);
    run_coroutine(on_heap, size, fenced + page + size);
    free(on_heap);
    return 0;
}

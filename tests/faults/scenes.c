/* usage: scenes SCENE [HANDLER].  Each scene ends in a fault, or in damage that is found later. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* NOLINTBEGIN(clang-analyzer-*): the scenes misuse the heap on purpose. */

#define APART __attribute__((noipa))

struct node {
    union {
        struct node *next;
        void (*visit)(struct node *);
    };
    const char *name;
    long value;
};

static APART void ignore(struct node *node)
{
    (void)node;
}

static APART struct node *make(void)
{
    struct node *node = malloc(sizeof *node); /* line: make */
    *node = (struct node){.visit = ignore, .name = "name", .value = 1};
    return node;
}

static APART struct node *drop(struct node *node)
{
    free(node); /* line: drop */
    return node;
}

static APART int initial(struct node *node)
{
    return *node->name; /* line: initial */
}

static APART long total(struct node *node)
{
    long sum = 0;
    for (; node; node = node->next)
        sum += node->value; /* line: total */
    return sum;
}

static APART struct node *unwritten(size_t size)
{
    struct node *node = malloc(size); /* line: unwritten */
    ignore(node);
    return node;
}

static APART long stale(void)
{
    return initial(drop(make()));
}

static APART long stale_call(void)
{
    struct node *node = drop(make());
    node->visit(node); /* line: stale_call */
    return 0;
}

static APART long stale_string(void)
{
    return (long)strlen(drop(make())->name) + 1; /* line: stale_string */
}

static APART long past_the_end(void)
{
    return initial(unwritten(sizeof(struct node *)));
}

static APART long unset_field(void)
{
    return initial(unwritten(sizeof(struct node)));
}

static APART long unset_link(void)
{
    return total(unwritten(sizeof(struct node)));
}

static APART long element(const long *table, struct node *node)
{
    return table[(int)node->value]; /* line: element */
}

static APART long unset_index(void)
{
    return element(calloc(4, sizeof(long)), unwritten(sizeof(struct node)));
}

static void *run_stale(void *unused)
{
    return (char *)unused + stale();
}

static APART long in_a_thread(void)
{
    pthread_t thread;
    return pthread_create(&thread, NULL, run_stale, NULL) || pthread_join(thread, NULL);
}

/* These three have a freed block at hand, which is not to blame. */
static APART long follow(const char *name, struct node *bystander)
{
    struct node node = {.name = name, .next = bystander};
    return initial(&node) + 1;
}

static APART long null(void)
{
    return follow(NULL, drop(make()));
}

static APART long wild(void)
{
    return follow((const char *)0x4141414141414141, drop(make()));
}

static APART long protected_block(void)
{
    size_t page = (size_t)getpagesize();
    char *block = aligned_alloc(page, page);
    mprotect(block, page, PROT_NONE);
    return follow(block, drop(make()));
}

static APART long late_overflow(void)
{
    volatile char *text = (char *)unwritten(13);
    text[13] = 0; /* line: late_overflow */
    return !drop((struct node *)text);
}

static APART long late_underflow(void)
{
    volatile char *text = (char *)unwritten(48);
    text[-1] = 0; /* line: late_underflow */
    return !drop((struct node *)text);
}

static APART long late_write(void)
{
    ((volatile struct node *)drop(make()))->next = NULL; /* line: late_write */
    return 0;
}

static APART long long_copy(void)
{
    static const char *volatile source = "longer than the block";
    return !strcpy((char *)unwritten(8), source); /* line: long_copy */
}

static APART long twice(void)
{
    return !drop(drop(make()));
}

static const char *handler_kind = "";
static sigjmp_buf recovery;

static bool handler_is(const char *kind)
{
    return strcmp(handler_kind, kind) == 0;
}

static void handle(int number)
{
    /* As a handler that prints does, it takes memory, and so may reuse the block. */
    make();
    fputs("the handler ran\n", stderr);
    if (handler_is("exit"))
        exit(0);
    if (handler_is("_exit"))
        _exit(7);
    if (handler_is("abort"))
        abort();
    if (handler_is("raise_abort"))
        raise(SIGABRT);
    if (handler_is("recover") || handler_is("recover_then_abort"))
        siglongjmp(recovery, 1);
    signal(number, SIG_DFL);
    if (handler_is("raise"))
        raise(number);
}

static void install_handler(void)
{
    static char stack[16 << 10];
    struct sigaction action = {.sa_handler = handle, .sa_flags = SA_ONSTACK};
    if (!handler_is("exit"))
        sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    sigaction(SIGSEGV, &action, NULL);
    sigaction(SIGBUS, &action, NULL);
}

int main(int count, char **words)
{
#define SCENE(name) \
    {               \
#name, name \
    }
    static const struct {
        const char *name;
        long (*play)(void);
    } scenes[] = {SCENE(stale),          SCENE(stale_call), SCENE(stale_string),    SCENE(past_the_end),
                  SCENE(unset_field),    SCENE(unset_link), SCENE(unset_index),     SCENE(in_a_thread),
                  SCENE(null),           SCENE(wild),       SCENE(protected_block), SCENE(late_overflow),
                  SCENE(late_underflow), SCENE(late_write), SCENE(long_copy),       SCENE(twice)};
    if (count == 3) {
        handler_kind = words[2];
        install_handler();
    }
    if (sigsetjmp(recovery, 1)) {
        if (handler_is("recover_then_abort"))
            abort();
        return 0;
    }
    for (size_t i = 0; count > 1 && i < sizeof scenes / sizeof *scenes; i++)
        if (strcmp(words[1], scenes[i].name) == 0)
            return scenes[i].play() != 0;
    return 2;
}

/* NOLINTEND(clang-analyzer-*) */

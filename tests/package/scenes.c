/* usage: scenes NAME
 * Uses the public header as a program would.  It exits 0 if every expectation of the scene holds. */
#include <heapward/mcheck.h>

#include <mcheck.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXPECT(condition) expect(condition, #condition, __LINE__)

enum { MANY = 5000, FUNCTION_BYTES = 256, FILLER = 0x5a, HALTED_STATUS = 23 };

const char mcheck_default_options[] = "abort_on_error=0:sample_rate=0";

/* Names that libmcheck has inside: a static link must not clash with them. */
int root, settings, options, libc, lock, check_heap;

static void expect(bool holds, const char *condition, int line)
{
    if (holds)
        return;
    fprintf(stderr, "line %d: expected %s\n", line, condition);
    _Exit(1);
}

static __attribute__((noinline)) char *make(size_t size)
{
    char *volatile block = malloc(size);
    return block;
}

static __attribute__((noinline)) void drop(void *block)
{
    free(block);          /* NOLINT(clang-analyzer-unix.Malloc) */
    __asm__ volatile(""); /* keeps this frame */
}

static bool starts_in(mcheck_stack stack, const void *function)
{
    void *frame;
    return mcheck_stack_frames(stack, &frame, 1) == 1 &&
           (uintptr_t)frame - (uintptr_t)function < FUNCTION_BYTES;
}

static void find_one_size(size_t size)
{
    struct mcheck_block found;
    char *block = make(size);
    EXPECT(mcheck_find_block(block + size / 2, &found, sizeof found) == MCHECK_BLOCK_LIVE);
    EXPECT(found.address == block && found.size == size && found.freed_at == 0 && !found.context[0]);
    EXPECT(starts_in(found.allocated_at, make));
    EXPECT(mcheck_find_block(block + size + (size == 0), NULL, 0) == MCHECK_NO_BLOCK);
    EXPECT(mcheck_find_block(block - 1, NULL, 0) == MCHECK_NO_BLOCK);
    drop(block);
    EXPECT(mcheck_find_block(block, &found, sizeof found) == MCHECK_BLOCK_FREED);
    EXPECT(found.size == size && starts_in(found.allocated_at, make) && starts_in(found.freed_at, drop));
}

static void find(void)
{
    static const size_t sizes[] = {0, 1, 13, 16, 4096, 100000, 600000, 5000000};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
        find_one_size(sizes[i]);

    struct mcheck_block found;
    const void *outside[] = {NULL, &found, sizes, (void *)UINTPTR_MAX};
    for (size_t i = 0; i < sizeof outside / sizeof *outside; i++) {
        memset(&found, FILLER, sizeof found);
        EXPECT(mcheck_find_block(outside[i], &found, sizeof found) == MCHECK_NO_BLOCK && !found.address);
    }
    void *frame;
    EXPECT(mcheck_stack_frames(0, &frame, 1) == 0 && mcheck_stack_frames(UINT32_MAX, &frame, 1) == 0);
}

/* As programs would call it that were built against an older header, and a newer. */
static void struct_sizes(void)
{
    struct {
        struct mcheck_statistics known;
        size_t newer, beyond;
    } room;
    drop(make(1));
    memset(&room, FILLER, sizeof room);
    size_t untouched = room.beyond;
    mcheck_get_statistics(&room.known, sizeof room.known.blocks);
    EXPECT(room.known.blocks != untouched && room.known.requested_bytes == untouched);
    mcheck_get_statistics(&room.known, sizeof room.known + sizeof room.newer);
    EXPECT(room.known.arenas == 1 && room.newer == 0 && room.beyond == untouched);
}

struct tally {
    size_t blocks, bytes, stop_at;
};

static int count_and_allocate(const struct mcheck_block *block, void *data)
{
    struct tally *tally = data;
    EXPECT(block->state == MCHECK_BLOCK_LIVE);
    tally->bytes += block->size;
    drop(make(tally->blocks % 100));
    return ++tally->blocks == tally->stop_at ? 7 : 0;
}

static void walk(void)
{
    static char *blocks[MANY];
    struct mcheck_statistics before, during, after;
    size_t bytes = 0;
    drop(make(1));
    mcheck_get_statistics(&before, sizeof before);
    for (size_t i = 0; i < MANY; i++) {
        size_t size = i == 0 ? 3000000 : i % 700;
        blocks[i] = make(size);
        bytes += size;
    }
    mcheck_get_statistics(&during, sizeof during);
    EXPECT(during.blocks == before.blocks + MANY && during.requested_bytes == before.requested_bytes + bytes);
    EXPECT(during.held_bytes >= during.requested_bytes && during.findings == 0 && during.corrupt_arenas == 0);

    struct tally all = {0}, some = {.stop_at = 10};
    EXPECT(mcheck_walk_blocks(count_and_allocate, &all) == 0);
    EXPECT(all.blocks == during.blocks && all.bytes == during.requested_bytes);
    EXPECT(mcheck_walk_blocks(count_and_allocate, &some) == 7 && some.blocks == some.stop_at);

    for (size_t i = 0; i < MANY; i++)
        drop(blocks[i]);
    mcheck_get_statistics(&after, sizeof after);
    EXPECT(after.blocks == before.blocks && after.requested_bytes == before.requested_bytes);
}

static void contexts(void)
{
    struct mcheck_block found;
    struct mcheck_context_statistics alone, whole;
    struct mcheck_statistics heap;
    mcheck_context *server = mcheck_context_create("server", NULL);
    mcheck_context *request = mcheck_context_create("request", server);
    char *text = realloc(mcheck_context_strdup(request, "text"), 3000000);
    EXPECT(mcheck_context_calloc(server, 2, 10) && mcheck_context_aligned_alloc(server, 256, 5));
    EXPECT(mcheck_find_block(text, &found, sizeof found) == MCHECK_BLOCK_LIVE);
    EXPECT(strcmp(text, "text") == 0 && strcmp(found.context, mcheck_context_name(request)) == 0);
    mcheck_context_get_statistics(server, MCHECK_CONTEXT_ALONE, &alone, sizeof alone);
    mcheck_context_get_statistics(server, MCHECK_WITH_DESCENDANTS, &whole, sizeof whole);
    mcheck_get_statistics(&heap, sizeof heap);
    EXPECT(alone.blocks == 2 && alone.requested_bytes == 25 && alone.children == 1);
    EXPECT(whole.blocks == 3 && whole.requested_bytes == 3000025);
    EXPECT(heap.requested_bytes >= whole.requested_bytes && heap.held_bytes >= whole.held_bytes);
    mcheck_context_delete(server);                                 /* NOLINT(clang-analyzer-unix.Malloc) */
    EXPECT(mcheck_find_block(text, NULL, 0) != MCHECK_BLOCK_LIVE); /* NOLINT(clang-analyzer-unix.Malloc) */
}

static void *churn(void *stop)
{
    for (size_t i = 0; !__atomic_load_n((bool *)stop, __ATOMIC_RELAXED); i++)
        drop(memset(make(i * 37 % 3000 + 1), FILLER, 1));
    return NULL;
}

static void beside_threads(void)
{
    pthread_t threads[2];
    bool stop = false;
    char *kept = make(10);
    for (size_t i = 0; i < 2; i++)
        EXPECT(pthread_create(&threads[i], NULL, churn, &stop) == 0);
    for (int round = 0; round < 10; round++) {
        struct tally tally = {0};
        EXPECT(mcheck_walk_blocks(count_and_allocate, &tally) == 0 && tally.blocks > 0);
        EXPECT(mcheck_verify_heap() == 0 && mcheck_find_block(kept, NULL, 0) == MCHECK_BLOCK_LIVE);
        int status;
        pid_t child = fork();
        if (child == 0)
            _Exit(mcheck_verify_heap() != 0 || !make(100));
        EXPECT(waitpid(child, &status, 0) == child && status == 0);
    }
    __atomic_store_n(&stop, true, __ATOMIC_RELAXED);
    for (size_t i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    drop(kept);
}

struct heard {
    enum mcheck_action answer;
    int count;
    struct mcheck_finding finding;
    struct mcheck_block block;
};

static enum mcheck_action hear(const struct mcheck_finding *finding, void *data)
{
    struct heard *heard = data;
    heard->count++;
    heard->finding = *finding;
    heard->block = finding->block ? *finding->block : (struct mcheck_block){0};
    drop(make(40));
    return heard->answer;
}

static void verify_marks(size_t corrupt_arenas)
{
    static struct heard heard = {.answer = MCHECK_GO_ON};
    struct mcheck_statistics statistics;
    mcheck_set_finding_callback(hear, &heard);
    char *block = make(13);
    EXPECT(mcheck_verify_heap() == 0 && heard.count == 0);
    block[13] = 0;
    EXPECT(mcheck_verify_heap() == 1 && heard.count == 1);
    EXPECT(strcmp(heard.finding.kind, "heap-buffer-overflow") == 0 && !heard.finding.at_access);
    EXPECT(heard.finding.address == block + 13 && heard.finding.length == 1);
    EXPECT(heard.block.address == block && heard.block.size == 13 &&
           starts_in(heard.block.allocated_at, make));
    EXPECT(mcheck_verify_heap() == 1 && heard.count == 1);
    mcheck_get_statistics(&statistics, sizeof statistics);
    EXPECT(statistics.findings == 1 && statistics.corrupt_arenas == corrupt_arenas);
}

static void verify(void)
{
    verify_marks(1);
}

/* A guarded block has no neighbours to protect. */
static void verify_guarded(void)
{
    verify_marks(0);
}

static enum mcheck_status glibc_status = MCHECK_OK;

static void hear_as_glibc(enum mcheck_status status)
{
    glibc_status = status;
}

static void both_callbacks(void)
{
    static struct heard heard = {.answer = MCHECK_AS_CONFIGURED};
    mcheck_set_finding_callback(hear, &heard);
    EXPECT(mcheck(hear_as_glibc) == 0);
    char *block = make(24);
    drop(block);
    drop(block); /* NOLINT(clang-analyzer-unix.Malloc) */
    EXPECT(heard.count == 1 && glibc_status == MCHECK_FREE);
    EXPECT(strcmp(heard.finding.kind, "double-free") == 0 && heard.finding.at_access);
    EXPECT(starts_in(heard.finding.stack, drop) && heard.block.state == MCHECK_BLOCK_FREED);

    mcheck_set_finding_callback(NULL, NULL);
    drop(&root); /* NOLINT(clang-analyzer-unix.Malloc) */
    EXPECT(heard.count == 1 && glibc_status == MCHECK_HEAD);
}

static void callback_declines(void)
{
    int status;
    if (fork() == 0) {
        static struct heard heard = {.answer = MCHECK_AS_CONFIGURED};
        mcheck_set_finding_callback(hear, &heard);
        drop(&root); /* NOLINT(clang-analyzer-unix.Malloc) */
        _Exit(0);
    }
    EXPECT(wait(&status) > 0 && WIFEXITED(status) && WEXITSTATUS(status) == HALTED_STATUS);
}

static void *lose_blocks(void *unused)
{
    /* Not unrolled, so that they have one stack. */
    for (volatile int i = 0; i < 3; i++) /* NOLINT(clang-analyzer-unix.Malloc) */
        make(100);                       /* NOLINT(clang-analyzer-unix.Malloc) */
    return NULL;                         /* NOLINT(clang-analyzer-unix.Malloc) */
}

static void *listen_with_a_block(void *unused)
{
    mcheck_set_finding_callback(hear, calloc(1, sizeof(struct heard)));
    return NULL;
}

static void leaks(void)
{
    static struct heard heard = {.answer = MCHECK_GO_ON};
    static char *volatile kept;
    pthread_t thread;
    mcheck_set_finding_callback(hear, &heard);
    kept = make(50);
    EXPECT(mcheck_check_leaks() == 0);
    EXPECT(pthread_create(&thread, NULL, lose_blocks, NULL) == 0 && pthread_join(thread, NULL) == 0);
    EXPECT(mcheck_check_leaks() == 1 && heard.count == 1);
    EXPECT(strcmp(heard.finding.kind, "memory-leak") == 0 && heard.finding.length == 300);
    EXPECT(heard.block.size == 100 && starts_in(heard.block.allocated_at, make));
    drop(kept);
}

static void callback_data_is_no_leak(void)
{
    pthread_t thread;
    EXPECT(pthread_create(&thread, NULL, listen_with_a_block, NULL) == 0 && pthread_join(thread, NULL) == 0);
    EXPECT(mcheck_check_leaks() == 0);
}

static volatile sig_atomic_t signals_seen;

static void count_signal(int number)
{
    signals_seen++;
}

/* What the library forwards to libc, which a static program has no table to find. */
static void forwarding(void)
{
    EXPECT(signal(SIGUSR1, count_signal) == SIG_DFL && sysv_signal(SIGUSR2, count_signal) == SIG_DFL);
    EXPECT(sigaction(SIGSEGV, &(struct sigaction){.sa_handler = count_signal}, NULL) == 0);
    EXPECT(raise(SIGUSR1) == 0 && raise(SIGUSR2) == 0 && raise(SIGSEGV) == 0 && signals_seen == 3);
    EXPECT(signal(SIGUSR1, SIG_DFL) == count_signal && signal(SIGUSR2, SIG_DFL) == SIG_DFL);
    EXPECT(pthread_atfork(NULL, NULL, NULL) == 0 && system("exit 0") == 0);
}

/* These two are to be stopped. */

static void overflow(void)
{
    char *block = make(13);
    block[13] = 0;
    drop(block);
}

static void use_after_free(void)
{
    char *block = make(13);
    EXPECT(signal(SIGSEGV, count_signal) != SIG_ERR);
    drop(block);
    *(volatile char *)block = 0; /* NOLINT(clang-analyzer-unix.Malloc) */
}

int main(int count, char **words)
{
#define SCENE(name) \
    {               \
#name, name \
    }
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {
        SCENE(find),
        SCENE(struct_sizes),
        SCENE(walk),
        SCENE(contexts),
        SCENE(beside_threads),
        SCENE(verify),
        SCENE(verify_guarded),
        SCENE(both_callbacks),
        SCENE(callback_declines),
        SCENE(leaks),
        SCENE(callback_data_is_no_leak),
        SCENE(forwarding),

        SCENE(overflow),
        SCENE(use_after_free),
    };
    for (size_t i = 0; count == 2 && i < sizeof scenes / sizeof *scenes; i++) {
        if (strcmp(words[1], scenes[i].name) == 0) {
            scenes[i].play();
            return 0;
        }
    }
    return 2;
}

/* The program that `heapward replay` runs under each allocator: replayer PLAN-DESCRIPTOR REPORT-DESCRIPTOR.
 * All of its own memory is mapped and touched before the first step, and so is left out of the peak. */
#include "cli/trace/plan_format.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { FUTEXES = 4096, SPINS = 2000, STACK_BYTES = 256 * 1024, TOUCH_STRIDE = 4096, DECIMAL = 10 };

struct lane {
    size_t next_step;
    void *resized;
    size_t resized_size;
    struct plan_page page;
};

static int plan_file, report_file;
static struct replay_report report;
static pthread_attr_t thread_attributes;
static pthread_barrier_t all_ready, all_started;
static void **cells;

/* Counts that threads wait for.  Whoever brings one to N wakes futex N, where only those who wait for N
 * sleep. */
static uint64_t turns_done, lanes_done;
static uint32_t futexes[FUTEXES];

static _Noreturn void finish(void)
{
    _exit(pwrite(report_file, &report, sizeof report, 0) == sizeof report ? EXIT_SUCCESS : EXIT_FAILURE);
}

static void require(bool condition, int error)
{
    if (!condition) {
        report.system_error = error ? error : EIO;
        finish();
    }
}

static void count_up(uint64_t *count)
{
    uint32_t *futex = &futexes[__atomic_add_fetch(count, 1, __ATOMIC_SEQ_CST) % FUTEXES];
    __atomic_add_fetch(futex, 1, __ATOMIC_SEQ_CST);
    syscall(SYS_futex, futex, FUTEX_WAKE_PRIVATE, INT_MAX);
}

static void wait_for(const uint64_t *count, uint64_t wanted)
{
    uint32_t *futex = &futexes[wanted % FUTEXES];
    for (unsigned spins = 0;; spins++) {
        uint32_t before = __atomic_load_n(futex, __ATOMIC_SEQ_CST);
        if (__atomic_load_n(count, __ATOMIC_SEQ_CST) >= wanted)
            return;
        if (spins >= SPINS)
            syscall(SYS_futex, futex, FUTEX_WAIT_PRIVATE, before, NULL);
    }
}

static void *empty_cell(uint32_t cell)
{
    void *block;
    /* Acquire: pairs with the release in fill_cell. */
    for (unsigned spins = 0; !(block = __atomic_load_n(&cells[cell], __ATOMIC_ACQUIRE)); spins++)
        if (spins >= SPINS)
            sched_yield();
    __atomic_store_n(&cells[cell], NULL, __ATOMIC_RELAXED);
    return block;
}

/* Writes to each page of the block from `written` on, as the program presumably did. */
static void fill_cell(const struct step *step, void *block, size_t written)
{
    if (!block && step->amount == 0)
        block = malloc(1);
    if (!block) {
        report.failed_size = step->amount + 1;
        finish();
    }
    volatile char *bytes = block;
    for (size_t at = written; at < step->amount; at += TOUCH_STRIDE)
        bytes[at] = 1;
    if (written < step->amount)
        bytes[step->amount - 1] = 1;
    __atomic_store_n(&cells[step->cell], block, __ATOMIC_RELEASE);
}

static void *allocate_aligned(const struct step *step)
{
    void *block;
    return posix_memalign(&block, (size_t)1 << step->alignment_log2, step->amount) == 0 ? block : NULL;
}

static void load_page(struct lane *lane, uint64_t offset)
{
    errno = 0;
    bool loaded = pread(plan_file, &lane->page, sizeof lane->page, (off_t)offset) == sizeof lane->page;
    require(loaded, errno);
    lane->next_step = 0;
}

static void start_thread(void *(*function)(void *), struct lane *lane)
{
    pthread_t thread;
    int error = pthread_create(&thread, &thread_attributes, function, lane);
    require(error == 0, error);
}

static void *run_lane(void *argument)
{
    for (struct lane *lane = argument;;) {
        if (lane->next_step == PLAN_PAGE_STEPS)
            load_page(lane, lane->page.next);
        const struct step *step = &lane->page.steps[lane->next_step++];
        switch (step->kind) {
        case STEP_MALLOC:
            fill_cell(step, malloc(step->amount), 0);
            break;
        case STEP_CALLOC:
            fill_cell(step, calloc(1, step->amount), 0);
            break;
        case STEP_ALIGNED:
            fill_cell(step, allocate_aligned(step), 0);
            break;
        case STEP_REALLOC:
            fill_cell(step, realloc(lane->resized, step->amount), lane->resized_size);
            lane->resized = NULL;
            lane->resized_size = 0;
            break;
        case STEP_TAKE:
            lane->resized = empty_cell(step->cell);
            lane->resized_size = step->amount;
            break;
        case STEP_FREE:
            free(empty_cell(step->cell));
            break;
        case STEP_ENTER:
            wait_for(&turns_done, step->amount);
            break;
        case STEP_LEAVE:
            count_up(&turns_done);
            break;
        case STEP_NEW_THREAD:
            start_thread(run_lane, lane);
            return NULL;
        default:
            count_up(&lanes_done);
            return NULL;
        }
    }
}

static void *wait_and_run_lane(void *lane)
{
    pthread_barrier_wait(&all_ready);
    pthread_barrier_wait(&all_started);
    return run_lane(lane);
}

static void *map_resident(size_t size)
{
    void *memory =
        mmap(NULL, size + 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    require(memory != MAP_FAILED, errno);
    return memory;
}

/* A line of /proc/self/status, in bytes. */
static uint64_t read_status(const char *label)
{
    static char status[16 * 1024];
    int descriptor = open("/proc/self/status", O_RDONLY);
    require(descriptor >= 0, errno);
    ssize_t size = read(descriptor, status, sizeof status - 1);
    close(descriptor);
    status[size > 0 ? size : 0] = '\0';
    const char *line = strstr(status, label);
    require(line != NULL, ENODATA);
    return strtoull(line + strlen(label), NULL, DECIMAL) * 1024;
}

static uint64_t read_clock(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (uint64_t)time.tv_sec * 1000 * 1000 * 1000 + (uint64_t)time.tv_nsec;
}

static void name_allocator(void)
{
    Dl_info found;
    if (dladdr(dlsym(RTLD_DEFAULT, "malloc"), &found) && found.dli_fname)
        snprintf(report.allocator, sizeof report.allocator, "%s", found.dli_fname);
}

int main(int argc, char **argv)
{
    struct plan_header header;
    if (argc != 3) {
        fputs("This program is part of 'heapward replay'.\n", stderr);
        return EXIT_FAILURE;
    }
    plan_file = (int)strtol(argv[1], NULL, DECIMAL);
    report_file = (int)strtol(argv[2], NULL, DECIMAL);
    require(pread(plan_file, &header, sizeof header, 0) == sizeof header, EIO);
    name_allocator();
    cells = map_resident(header.cells * sizeof *cells);
    struct lane *lanes = map_resident(header.lanes * sizeof *lanes);
    pthread_attr_init(&thread_attributes);
    pthread_attr_setstacksize(&thread_attributes, STACK_BYTES);
    pthread_attr_setdetachstate(&thread_attributes, PTHREAD_CREATE_DETACHED);
    pthread_barrier_init(&all_ready, NULL, (unsigned)header.lanes);
    pthread_barrier_init(&all_started, NULL, (unsigned)header.lanes);
    for (size_t i = 0; i < header.lanes; i++) {
        load_page(&lanes[i], sizeof header + i * sizeof(struct plan_page));
        if (i > 0)
            start_thread(wait_and_run_lane, &lanes[i]);
    }
    pthread_barrier_wait(&all_ready);

    uint64_t own_memory = read_status("VmRSS:");
    uint64_t start = read_clock(CLOCK_MONOTONIC), cpu_start = read_clock(CLOCK_PROCESS_CPUTIME_ID);
    pthread_barrier_wait(&all_started);
    run_lane(lanes);
    wait_for(&lanes_done, header.lanes);
    report.nanoseconds = read_clock(CLOCK_MONOTONIC) - start;
    report.cpu_nanoseconds = read_clock(CLOCK_PROCESS_CPUTIME_ID) - cpu_start;
    uint64_t peak = read_status("VmHWM:");
    report.peak_rss = peak > own_memory ? peak - own_memory : 0;
    finish();
}

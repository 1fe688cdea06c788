#include "libmcheck/process/start.h"

#include "libmcheck/alloc/start.h"
#include "libmcheck/cache/threads.h"
#include "libmcheck/options/glibc.h"
#include "libmcheck/options/options.h"
#include "libmcheck/process/faults.h"
#include "libmcheck/process/selection.h"
#include "libmcheck/process/self.h"
#include "libmcheck/report/learning.h"
#include "libmcheck/report/log.h"
#include "libmcheck/report/report.h"
#include "libmcheck/report/suppressions.h"
#include "libmcheck/rt/os/os.h"

#include <errno.h>
#include <pthread.h>
#include <unistd.h>

bool process_started;

static struct lock start_lock;
static pthread_key_t exit_key;
static bool has_exit_key;

static NOINLINE void detach_thread(void *unused)
{
    (void)unused;
    struct call call;
    if (!call_enter(&call, CALLER(), MOMENT_PURGE))
        return;
    if (!call.nested)
        thread_detach(&call);
    call_finish(&call);
}

void process_attach_thread(struct caller caller)
{
    struct call call;
    if (!call_enter(&call, caller, MOMENT_PURGE))
        return;
    bool attached = !call.nested && thread_attach(&call, process_random());
    call_finish(&call);
    /* Outside, since libc allocates here for any key past its first 32. */
    int saved_errno = errno;
    if (attached && has_exit_key)
        pthread_setspecific(exit_key, call.thread);
    errno = saved_errno;
}

static void print_help(const struct settings *chosen)
{
    char buffer[512];
    struct text text = TEXT_TO_DESCRIPTOR(buffer, STDERR_FILENO);
    options_describe(chosen, report_halts(), &text);
    text_flush(&text);
}

static void read_files(void)
{
    char buffer[512];
    struct text error = TEXT_IN(buffer);
    if (!suppressions_start(options->suppressions, &error) || !learning_start(options->learned_sites, &error))
        options_refuse(&error);
}

static void start(void)
{
    options_start();
    log_start();
    read_files();
    struct settings chosen = options_to_settings(options, glibc_level());
    glibc_read_environment(&chosen);
    if (options->help)
        print_help(&chosen);
    process_identify(options->seed != OPTION_UNSET ? options->seed : os_random());
    heap_start(&chosen, process_random());
    selection_start();
    faults_start();
    has_exit_key = pthread_key_create(&exit_key, detach_thread) == 0;
}

COLD void process_start_slowly(void)
{
    lock(&start_lock, RANK_START);
    if (!process_started)
        start();
    __atomic_store_n(&process_started, true, __ATOMIC_RELEASE);
    unlock(&start_lock, RANK_START);
}

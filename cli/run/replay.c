#include "cli/run/replay.h"

#include "cli/base/file.h"
#include "cli/base/order.h"
#include "cli/base/path.h"
#include "cli/base/preload.h"
#include "cli/base/progress.h"
#include "cli/base/units.h"
#include "cli/trace/plan_format.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PLAN_DESCRIPTOR = 3, REPORT_DESCRIPTOR };
enum { WALL_TIME, CPU_TIME, PEAK_RSS, FIGURES };

static void clear_result(void *data)
{
    struct replay_result *result = data;
    g_free(result->library);
    g_free(result->failure);
}

/* A file here, or else a name for the loader to look up. */
static char *library_to_preload(const char *allocator, GError **error)
{
    if (g_file_test(allocator, G_FILE_TEST_EXISTS))
        return g_canonicalize_filename(allocator, NULL);
    if (g_str_equal(allocator, "libmcheck"))
        return preload_find("libmcheck.so", error);
    if (!strchr(allocator, '/') && *allocator)
        return g_strdup(allocator);
    fail(error, "there is no allocator at '%s'", allocator);
    return NULL;
}

static char **environment_for(const char *allocator, GError **error)
{
    g_auto(GStrv) environment = g_environ_unsetenv(g_get_environ(), "LD_PRELOAD");
    if (g_str_equal(allocator, SYSTEM_ALLOCATOR))
        return g_steal_pointer(&environment);
    g_autofree char *library = library_to_preload(allocator, error);
    return library && preload_prepend(&environment, library, error) ? g_steal_pointer(&environment) : NULL;
}

static void die_with_parent(void *unused G_GNUC_UNUSED)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

/* Leaves `report` alone if the replayer gave none. */
static bool run_replayer(const struct plan *plan, const char *allocator, struct replay_report *report,
                         int *wait_status, GError **error)
{
    g_autofree char *program = preload_find("replayer", error);
    g_auto(GStrv) environment = program ? environment_for(allocator, error) : NULL;
    if (!environment)
        return false;
    int descriptors[] = {plan->descriptor, memfd_create("report", MFD_CLOEXEC)};
    if (descriptors[1] < 0)
        return fail_errno(error, "cannot start the replayer");
    const int numbers[] = {PLAN_DESCRIPTOR, REPORT_DESCRIPTOR};
    g_autofree char *plan_number = g_strdup_printf("%d", PLAN_DESCRIPTOR);
    g_autofree char *report_number = g_strdup_printf("%d", REPORT_DESCRIPTOR);
    GPid child;
    bool started = g_spawn_async_with_pipes_and_fds(
        NULL, (const char *const[]){program, plan_number, report_number, NULL},
        (const char *const *)environment, G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL,
        die_with_parent, NULL, -1, -1, -1, descriptors, numbers, G_N_ELEMENTS(numbers), &child, NULL, NULL,
        NULL, error);
    if (started)
        TEMP_FAILURE_RETRY(waitpid(child, wait_status, 0));
    read_at(descriptors[1], report, sizeof *report - 1, 0);
    close(descriptors[1]);
    return started;
}

static char *describe_failure(const struct replay_report *report, int wait_status)
{
    if (WIFSIGNALED(wait_status))
        return g_strdup_printf("ended by signal %d (%s)", WTERMSIG(wait_status),
                               g_strsignal(WTERMSIG(wait_status)));
    if (report->failed_size)
        return g_strdup_printf("could not allocate %s", human_size(report->failed_size - 1).text);
    if (report->system_error)
        return g_strdup_printf("could not run: %s", g_strerror(report->system_error));
    return report->nanoseconds ? NULL : g_strdup_printf("exited with status %d", WEXITSTATUS(wait_status));
}

static bool run_once(const struct plan *plan, struct replay_result *result, double *figures, size_t stride,
                     GError **error)
{
    struct replay_report report = {0};
    int wait_status = 0;
    if (!run_replayer(plan, result->allocator, &report, &wait_status, error))
        return false;
    report.allocator[sizeof report.allocator - 1] = '\0';
    if (g_str_has_prefix(path_last_part(report.allocator), "libc.so") &&
        !g_str_equal(result->allocator, SYSTEM_ALLOCATOR))
        return fail(error, "'%s' cannot be preloaded, or has no malloc; name an allocator's shared library",
                    result->allocator);
    if (!result->library)
        result->library = g_strdup(report.allocator);
    result->failure = describe_failure(&report, wait_status);
    figures[WALL_TIME * stride] = (double)report.nanoseconds / 1e9;
    figures[CPU_TIME * stride] = (double)report.cpu_nanoseconds / 1e9;
    figures[PEAK_RSS * stride] = (double)report.peak_rss;
    return true;
}

static int ascending(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return COMPARE(a, b);
}

static double median(double *values, size_t count)
{
    qsort(values, count, sizeof *values, ascending);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

GArray *replay_all(const struct plan *plan, char *const *allocators, unsigned runs, GError **error)
{
    g_autoptr(GArray) results = g_array_new(FALSE, FALSE, sizeof(struct replay_result));
    g_array_set_clear_func(results, clear_result);
    g_array_append_vals(results, &(struct replay_result){.allocator = SYSTEM_ALLOCATOR}, 1);
    for (; *allocators; allocators++)
        if (!g_str_equal(*allocators, SYSTEM_ALLOCATOR))
            g_array_append_vals(results, &(struct replay_result){.allocator = *allocators}, 1);

    signal(SIGCHLD, SIG_DFL); /* if it is ignored, there is no status to wait for */
    size_t count = results->len;
    g_autoptr(GArray) table = g_array_new(FALSE, TRUE, sizeof(double)); /* by allocator, figure and run */
    double *figures = (double *)g_array_set_size(table, results->len * FIGURES * runs)->data;
    g_auto(Progress) progress = progress_start("Replaying", count * runs);
    for (size_t turn = 0; turn < count * runs; turn++) {
        struct replay_result *result = &g_array_index(results, struct replay_result, turn % count);
        if (!result->failure &&
            !run_once(plan, result, &figures[turn % count * FIGURES * runs + turn / count], runs, error))
            return NULL;
        progress_update(&progress, turn + 1);
    }
    for (size_t i = 0; i < count; i++) {
        struct replay_result *result = &g_array_index(results, struct replay_result, i);
        double *own = &figures[i * FIGURES * runs];
        result->seconds = median(own + WALL_TIME * runs, runs);
        result->cpu_seconds = median(own + CPU_TIME * runs, runs);
        result->peak_rss = (uint64_t)median(own + PEAK_RSS * runs, runs);
    }
    return g_steal_pointer(&results);
}

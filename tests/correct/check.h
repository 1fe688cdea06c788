/* What the correct programs share.  Each says in its first comment what it needs of an allocator, exits 0
 * if it got that, and leaves hanging to its caller's timeout.  One that mentions PLUGIN is also built, with
 * that defined, as the NAME.so beside it. */
#pragma once

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(ok, ...)                    \
    do {                                  \
        if (!(ok)) {                      \
            fprintf(stderr, __VA_ARGS__); \
            fputc('\n', stderr);          \
            _exit(1);                     \
        }                                 \
    } while (0)

enum { DEBUG_LEVEL_MIB = 1536 }; /* the full and guard levels hold more back, within a budget */

static inline int at_debug_level(void)
{
    const char *options = getenv("MCHECK_OPTIONS");
    return options && (strstr(options, "level=full") || strstr(options, "level=guard"));
}

static inline void rss_at_most(long limit_mib, const char *when)
{
    long pages = 0;
    FILE *file = fopen("/proc/self/statm", "r");
    CHECK(file && fscanf(file, "%*d %ld", &pages) == 1 && !fclose(file), "cannot read statm");
    long mib = pages * getpagesize() >> 20, limit = at_debug_level() ? (long)DEBUG_LEVEL_MIB : limit_mib;
    CHECK(mib <= limit, "%ld MiB resident %s, limit %ld", mib, when, limit);
}

/* Allocates, fills, checks and frees blocks from 16 bytes to 4 MiB. */
static inline void exercise_heap(void)
{
    enum { BLOCKS = 40, KINDS = 19, FILLED = 4096 };
    char *blocks[BLOCKS];
    for (int i = 0; i < BLOCKS; i++) {
        size_t size = (size_t)16 << i % KINDS;
        blocks[i] = (char *)malloc(size);
        CHECK(blocks[i], "malloc(%zu) failed", size);
        memset(blocks[i], i, size < FILLED ? size : (size_t)FILLED);
    }
    for (int i = 0; i < BLOCKS; i++) {
        CHECK(blocks[i][15] == i, "block %d changed", i);
        free(blocks[i]);
    }
}

static inline pthread_t start_thread(void *(*function)(void *), void *argument)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, function, argument) == 0, "cannot start a thread");
    return thread;
}

/* The wait status of a child. */
static inline int status_of(pid_t child)
{
    int status;
    CHECK(child > 0 && waitpid(child, &status, __WALL) == child, "no child to wait for");
    return status;
}

/* The wait status of a child that calls `function` and exits. */
static inline int status_of_calling(void (*function)(void))
{
    pid_t child = fork();
    if (child == 0) {
        function();
        exit(0);
    }
    return status_of(child);
}

static inline const char *plugin_path(const char *program)
{
    static char path[PATH_MAX];
    snprintf(path, sizeof path, "%s.so", program);
    return path;
}

static inline void *open_plugin(const char *program, int flags)
{
    void *plugin = dlopen(plugin_path(program), flags);
    CHECK(plugin, "%s", dlerror());
    return plugin;
}

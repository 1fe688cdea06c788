/* The allocator reads its options once, so each case runs in a process of its own. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static inline void assert_passes_in_child(const char *mcheck_options, void (*body)(void))
{
    pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        /* CMocka would catch these, and go on with the other cases here. */
        static const int signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE};
        for (size_t i = 0; i < sizeof signals / sizeof *signals; i++)
            signal(signals[i], SIG_DFL);
        setenv("MCHECK_OPTIONS", mcheck_options, 1);
        body();
        exit(EXIT_SUCCESS);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

/* A case whose name and state are its options. */
#define CASE_WITH_OPTIONS(test, options)   \
    {                                      \
        options, test, NULL, NULL, options \
    }

/* $SEED picks other operations than the usual ones. */
static inline uint64_t chosen_seed(void)
{
    const char *seed = getenv("SEED");
    return seed ? strtoull(seed, NULL, 0) : 1;
}

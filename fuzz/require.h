/* How a harness fails: by saying why and aborting, which is what a fuzzer and a test both notice. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

/* REQUIRE(condition, format, arguments...) */
#define REQUIRE(condition, ...)                                                     \
    do {                                                                            \
        if (!(condition)) {                                                         \
            fprintf(stderr, "%s:%d: not so: %s: ", __FILE__, __LINE__, #condition); \
            fprintf(stderr, __VA_ARGS__);                                           \
            fputc('\n', stderr);                                                    \
            abort();                                                                \
        }                                                                           \
    } while (0)

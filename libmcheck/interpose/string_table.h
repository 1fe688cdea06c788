/* The mem* and str* functions that we export.  Each is one jump through a table: to libc's at the fast level,
 * and otherwise to a version that first checks the bytes that the call will touch. */
#pragma once

#include "libmcheck/rt/base.h"

/* X(return type, name, parameters, arguments) */
#define STRING_FUNCTIONS(X)                                                                            \
    X(void *, memcpy, (void *to, const void *from, size_t n), (to, from, n))                           \
    X(void *, memmove, (void *to, const void *from, size_t n), (to, from, n))                          \
    X(void *, mempcpy, (void *to, const void *from, size_t n), (to, from, n))                          \
    X(void *, memset, (void *to, int c, size_t n), (to, c, n))                                         \
    X(int, memcmp, (const void *a, const void *b, size_t n), (a, b, n))                                \
    X(void *, memchr, (const void *s, int c, size_t n), (s, c, n))                                     \
    X(size_t, strlen, (const char *s), (s))                                                            \
    X(size_t, strnlen, (const char *s, size_t n), (s, n))                                              \
    X(char *, strcpy, (char *to, const char *from), (to, from))                                        \
    X(char *, stpcpy, (char *to, const char *from), (to, from))                                        \
    X(char *, strncpy, (char *to, const char *from, size_t n), (to, from, n))                          \
    X(char *, stpncpy, (char *to, const char *from, size_t n), (to, from, n))                          \
    X(char *, strcat, (char *to, const char *from), (to, from))                                        \
    X(char *, strncat, (char *to, const char *from, size_t n), (to, from, n))                          \
    X(char *, strdup, (const char *s), (s))                                                            \
    X(char *, strndup, (const char *s, size_t n), (s, n))                                              \
    X(int, strcmp, (const char *a, const char *b), (a, b))                                             \
    X(int, strncmp, (const char *a, const char *b, size_t n), (a, b, n))                               \
    X(int, strcasecmp, (const char *a, const char *b), (a, b))                                         \
    X(int, strncasecmp, (const char *a, const char *b, size_t n), (a, b, n))                           \
    X(char *, strchr, (const char *s, int c), (s, c))                                                  \
    X(char *, strrchr, (const char *s, int c), (s, c))                                                 \
    X(char *, strstr, (const char *s, const char *wanted), (s, wanted))                                \
    X(char *, strpbrk, (const char *s, const char *set), (s, set))                                     \
    X(size_t, strspn, (const char *s, const char *set), (s, set))                                      \
    X(size_t, strcspn, (const char *s, const char *set), (s, set))                                     \
    X(void *, __memcpy_chk, (void *to, const void *from, size_t n, size_t room), (to, from, n, room))  \
    X(void *, __memmove_chk, (void *to, const void *from, size_t n, size_t room), (to, from, n, room)) \
    X(void *, __mempcpy_chk, (void *to, const void *from, size_t n, size_t room), (to, from, n, room)) \
    X(void *, __memset_chk, (void *to, int c, size_t n, size_t room), (to, c, n, room))                \
    X(char *, __strcpy_chk, (char *to, const char *from, size_t room), (to, from, room))               \
    X(char *, __stpcpy_chk, (char *to, const char *from, size_t room), (to, from, room))               \
    X(char *, __strncpy_chk, (char *to, const char *from, size_t n, size_t room), (to, from, n, room)) \
    X(char *, __stpncpy_chk, (char *to, const char *from, size_t n, size_t room), (to, from, n, room)) \
    X(char *, __strcat_chk, (char *to, const char *from, size_t room), (to, from, room))               \
    X(char *, __strncat_chk, (char *to, const char *from, size_t n, size_t room), (to, from, n, room))

struct string_functions {
#define MEMBER(type, name, parameters, arguments) \
    type(*name) parameters; /* NOLINT(bugprone-macro-parentheses) */
    STRING_FUNCTIONS(MEMBER)
#undef MEMBER
};

extern HIDDEN struct string_functions libc;
extern HIDDEN const struct string_functions checked_functions;

/* Until this is called, the exported functions check nothing. */
void string_functions_start(bool check);

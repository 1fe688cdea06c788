/* Makes a wrapper of each row of calls.def. */
#include "libmcheck/alloc/idle.h"
#include "libmcheck/deep/watch.h"
#include "libmcheck/interpose/format_checks.h"
#include "libmcheck/interpose/kernel_checks.h"
#include "libmcheck/pages/settings.h"
#include "libmcheck/process/self.h"

#include <errno.h>

/* The limit of vfork's child is not that of the heap's process. */
static void after_setting_limit(int which, const struct rlimit *limit)
{
    if (which == RLIMIT_AS && limit && process_owns_its_memory())
        idle_note_address_limit();
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are lists and statements */

#define DECLARE_CALL(name, who, only_guards)                             \
    struct string_call *call = &(struct string_call)                     \
    {                                                                    \
        .function = #name, .caller = (who), .guards_only = (only_guards) \
    }

/* The inner block ends the life of `call`, which lets the compiler jump to libc. */
#define CHECK_AND_JUMP(name, arguments, who, only_guards, check) \
    {                                                            \
        DECLARE_CALL(name, who, only_guards);                    \
        (void)call;                                              \
        check;                                                   \
    }                                                            \
    return (libc.name)arguments

#define BEFORE(type, name, parameters, arguments, check)         \
    type checked_##name parameters                               \
    {                                                            \
        CHECK_AND_JUMP(name, arguments, CALLER(), false, check); \
    }

#define ALWAYS(type, name, parameters, arguments, check)                         \
    type checked_##name parameters                                               \
    {                                                                            \
        CHECK_AND_JUMP(name, arguments, CALLER(), !settings.full_checks, check); \
    }

#define QUICK(type, name, parameters, arguments, sound, check)                                        \
    static NOINLINE type examine_##name(LIST parameters, struct return_point point)                   \
    {                                                                                                 \
        CHECK_AND_JUMP(name, arguments, CALLER_AT(point), false, check);                              \
    }                                                                                                 \
    type checked_##name parameters                                                                    \
    {                                                                                                 \
        return likely(sound) ? (libc.name)arguments : examine_##name(LIST arguments, RETURN_POINT()); \
    }

#define INSTEAD(type, name, parameters, arguments, answer) \
    type checked_##name parameters                         \
    {                                                      \
        DECLARE_CALL(name, CALLER(), false);               \
        return answer;                                     \
    }

#define AROUND(type, name, parameters, arguments, before, after) \
    type checked_##name parameters                               \
    {                                                            \
        DECLARE_CALL(name, CALLER(), false);                     \
        before;                                                  \
        type result = (libc.name)arguments;                      \
        after;                                                   \
        return result;                                           \
    }

/* The form with `...` is also where calls go before the level is known. */
#define PRINTF(name, vname, parameters, arguments, before, after)                    \
    static int print_##name(struct string_call *call, LIST parameters, va_list rest) \
    {                                                                                \
        before;                                                                      \
        check_format(call, format, sizeof *format, rest);                            \
        int result = (libc.vname)(LIST arguments, rest);                             \
        after;                                                                       \
        return result;                                                               \
    }                                                                                \
    int checked_##vname(LIST parameters, va_list rest)                               \
    {                                                                                \
        DECLARE_CALL(vname, CALLER(), false);                                        \
        return print_##name(call, LIST arguments, rest);                             \
    }                                                                                \
    int checked_##name(LIST parameters, ...)                                         \
    {                                                                                \
        DECLARE_CALL(name, CALLER(), !settings.full_checks);                         \
        va_list rest;                                                                \
        va_start(rest, format);                                                      \
        int result = print_##name(call, LIST arguments, rest);                       \
        va_end(rest);                                                                \
        return result;                                                               \
    }

#define HAS_FAILED(result) _Generic(result, char * : !(result), default : (long)(result) == -1)

#define SYSTEM(type, name, parameters, arguments, before, after)                  \
    type checked_##name parameters                                                \
    {                                                                             \
        DECLARE_CALL(name, CALLER(), !settings.full_checks);                      \
        before;                                                                   \
        type result = (libc.name)arguments;                                       \
        if (unlikely(HAS_FAILED(result)) && errno == EFAULT && watch_suspend()) { \
            result = (libc.name)arguments;                                        \
            watch_resume();                                                       \
        }                                                                         \
        if (unlikely(HAS_FAILED(result)) && errno == EFAULT && !call->settled) {  \
            call->faulted = true;                                                 \
            before;                                                               \
        }                                                                         \
        after;                                                                    \
        return result;                                                            \
    }

/* NOLINTEND(bugprone-macro-parentheses) */

#include "libmcheck/interpose/calls.def"

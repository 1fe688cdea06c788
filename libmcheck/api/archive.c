/* What only libmcheck.a has.  Inside a program, libmcheck cannot tell its own functions by their module, and
 * under -static there are no dynamic symbols to look libc's up in.  link.mk sends those questions here. */
#include "libmcheck/api/operators.h"
#include "libmcheck/interpose/string_table.h"
#include "libmcheck/rt/os/os.h"
#include "libmcheck/rt/text/compare.h"
#include "libmcheck/rt/unwind/libunwind_copy.h"
#include "libmcheck/rt/unwind/symbol.h"
#include "libmcheck/rt/unwind/unwinder.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

__typeof__(symbol_next) __real_symbol_next, __wrap_symbol_next;
__typeof__(symbol_anywhere) __real_symbol_anywhere, __wrap_symbol_anywhere;
__typeof__(operators_must_forward) __real_operators_must_forward, __wrap_operators_must_forward;
__typeof__(libunwind_load) __real_libunwind_load, __wrap_libunwind_load;

/* From archive.ld. */
extern HIDDEN const char archive_code_start[], archive_code_end[], archive_tables_end[];

/* libc's __sigaction: link.mk renames ours, and then gives this symbol that name. */
__typeof__(sigaction) sigaction_of_libc;

/* Linking fork brings in libc's __register_atfork, which then wins over our weak one. */
__attribute__((used)) static void *const needs_fork = fork;

static int register_fork_handlers(void (*prepare)(void), void (*parent)(void), void (*child)(void),
                                  void *module)
{
    (void)module;
    return pthread_atfork(prepare, parent, child);
}

static sighandler_t set_one_shot_handler(int number, sighandler_t handler)
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = (int)(SA_RESETHAND | SA_NODEFER)}, previous;
    return sigaction_of_libc(number, &action, &previous) == 0 ? previous.sa_handler : SIG_ERR;
}

/* POSIX does not require dlclose to unload anything. */
static int keep_module(void *handle)
{
    (void)handle;
    return 0;
}

/* Weak, since a C program has no C++ runtime. */
void get_new_handler(void) __asm__("_ZSt15get_new_handlerv") __attribute__((weak));
void throw_bad_alloc(void) __asm__("_ZSt17__throw_bad_allocv") __attribute__((weak));

static void *linked_function(const char *name)
{
    static const struct symbol_redirection linked[] = {
        {"sigaction", sigaction_of_libc},
        {"signal", ssignal},
        {"sysv_signal", set_one_shot_handler},
        {"__register_atfork", register_fork_handlers},
        {"dlclose", keep_module},
        {"_ZSt15get_new_handlerv", get_new_handler},
        {"_ZSt17__throw_bad_allocv", throw_bad_alloc},
    };
    for (size_t i = 0; i < COUNT_OF(linked); i++)
        if (string_equals(linked[i].name, name))
            return linked[i].function;
    return NULL;
}

void *__wrap_symbol_next(const char *name)
{
    return __real_symbol_next(name) ?: linked_function(name);
}

void *__wrap_symbol_anywhere(const char *name)
{
    return __real_symbol_anywhere(name) ?: linked_function(name);
}

#ifdef DLFO_EH_SEGMENT_TYPE
__typeof__(_dl_find_object) __real__dl_find_object, __wrap__dl_find_object;

/* Under -static, libc allocates the tables that _dl_find_object reads, and it crashes if called meanwhile. */
static bool libc_has_started;

static void note_libc_started(void)
{
    libc_has_started = true;
}

__attribute__((used,
               section(".preinit_array"))) static void (*const before_constructors)(void) = note_libc_started;

int __wrap__dl_find_object(void *address, struct dl_find_object *found)
{
    return libc_has_started ? __real__dl_find_object(address, found) : -1;
}
#endif

/* The operators as the linker has bound them: the program's where it has replaced them. */
#define EACH_FORM(X, name, stem)           \
    X(name, stem)                          \
    X(name##_nothrow, stem NOTHROW_SUFFIX) \
    X(name##_aligned, stem ALIGNED_SUFFIX) \
    X(name##_aligned_nothrow, stem ALIGNED_SUFFIX NOTHROW_SUFFIX)
#define EACH_DELETE(X, name, stem) \
    EACH_FORM(X, name, stem)       \
    X(name##_sized, stem "m")      \
    X(name##_sized_aligned, stem "m" ALIGNED_SUFFIX)
#define EACH_OPERATOR(X)                    \
    EACH_FORM(X, new_object, "_Znwm")       \
    EACH_FORM(X, new_array, "_Znam")        \
    EACH_DELETE(X, delete_object, "_ZdlPv") \
    EACH_DELETE(X, delete_array, "_ZdaPv")

#define DECLARE(name, symbol) void linked_##name(void) __asm__(symbol);
#define ADDRESS(name, symbol) linked_##name,
EACH_OPERATOR(DECLARE)

static bool operator_is_replaced(void)
{
    static const void *const operators[] = {EACH_OPERATOR(ADDRESS)};
    for (size_t i = 0; i < COUNT_OF(operators); i++)
        if ((uintptr_t)operators[i] < (uintptr_t)archive_code_start ||
            (uintptr_t)operators[i] >= (uintptr_t)archive_code_end)
            return true;
    return false;
}

bool __wrap_operators_must_forward(void)
{
    if (__atomic_load_n(&operator_mode, __ATOMIC_RELAXED) == OPERATORS_UNKNOWN && operator_is_replaced())
        __atomic_store_n(&operator_mode, OPERATORS_FORWARD, __ATOMIC_RELAXED);
    return __real_operators_must_forward();
}

/* The archive leaves the mem* and str* functions to libc. */
void string_functions_start(bool check)
{
    (void)check;
}

/* Our tables point to blocks, and lie among the program's globals, where they would hide its leaks. */
__attribute__((constructor)) static void disown_tables(void)
{
    __attribute__((section(".bss.archive_tables"))) static struct internal_mapping head;
    os_list_internal(&head, (uintptr_t)archive_tables_end - (uintptr_t)&head);
}

/* With -static, libunwind is in the program.  Otherwise these stay unresolved, and the usual copy is loaded.
 */
#define WEAK(name) extern __typeof__(unw_##name) unw_##name __attribute__((weak));
LIBUNWIND_FUNCTIONS(WEAK) /* NOLINT(readability-redundant-declaration) */

static bool libunwind_is_linked(void)
{
    return os_auxiliary(AT_BASE) == 0 && unw_step;
}

bool __wrap_libunwind_load(struct libunwind *functions)
{
    if (!libunwind_is_linked())
        return __real_libunwind_load(functions);
#define LINKED(name) .name = unw_##name,
    *functions = (struct libunwind){LIBUNWIND_FUNCTIONS(LINKED)};
    return true;
}

/* A linked libunwind opens a pipe as it starts, for checks that we do not use.  Allowing it no descriptor for
 * that moment keeps the pipe out of the program. */
__attribute__((constructor)) static void start_linked_unwinder(void)
{
    struct rlimit limit;
    if (!libunwind_is_linked() || getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return;
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, limit.rlim_max});
    unwinder_start(true);
    setrlimit(RLIMIT_NOFILE, &limit);
}

/* Look-up in the dynamic symbol tables of loaded modules, without dlsym: no allocation, no loader lock, no
 * change to errno or dlerror, and usable before constructors.  A result is the default version of the
 * name, with an IFUNC resolved, or NULL. */
#pragma once

#include "libmcheck/rt/base.h"

/* Whether this library came after libc, by dlopen or as another library's dependency.  The program then
 * uses another malloc, and only stray calls reach ours. */
bool symbol_libc_comes_first(void);

/* The definition that ours hides: the first after the module that holds this code, as with RTLD_NEXT.  If
 * libc comes first, the one that the rest of the program uses. */
void *symbol_next(const char *name);

/* The same for a function that libc declares, looked up once.  Relaxed: all threads find the same answer. */
#define NEXT(function)                                                               \
    ({                                                                               \
        static void *next_cache;                                                     \
        if (unlikely(!__atomic_load_n(&next_cache, __ATOMIC_RELAXED)))               \
            __atomic_store_n(&next_cache, symbol_next(#function), __ATOMIC_RELAXED); \
        (__typeof__(&(function)))__atomic_load_n(&next_cache, __ATOMIC_RELAXED);     \
    })

/* The first definition in any module, even one opened with RTLD_LOCAL. */
void *symbol_anywhere(const char *name);

void *symbol_in_libc(const char *name);

/* For example "__vdso_clock_gettime". */
void *symbol_in_vdso(const char *name);

/* Whether `address` lies in a function that its module exports by this name. */
bool symbol_holds(const char *name, uintptr_t address);

struct symbol_redirection {
    const char *name;
    void *function;
};

/* Makes libc's own entries for these names lead to our functions, so that a plugin opened with
 * RTLD_DEEPBIND, which searches libc first, binds to them too.  symbol_next leads there as well from then
 * on: look up libc's functions first.  Returns false if libc's table could not be changed. */
bool symbol_redirect_libc(const struct symbol_redirection *redirections, size_t count);

/* The same, for the module that holds `inside`. */
bool symbol_redirect_exports(const void *inside, const struct symbol_redirection *redirections, size_t count);

/* Whether this address lies in libc. */
bool symbol_is_libcs(const void *function);

/* The definition in the module that holds `address`. */
void *symbol_beside(const void *address, const char *name);

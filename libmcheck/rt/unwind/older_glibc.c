/* Lets the shared libraries load under an older glibc than they were built with, as in a child that brings
 * its own.  That loader would end the process over any import of a version that it lacks, so the link sends
 * those imports here (see PRELOAD_LINK), where they are looked up by name. */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>

#include "libmcheck/rt/unwind/loader.h"
#include "libmcheck/rt/unwind/symbol.h"

__typeof__(pthread_key_create) __wrap_pthread_key_create;
__typeof__(pthread_setspecific) __wrap_pthread_setspecific;
__typeof__(pthread_once) __wrap_pthread_once;

/* Before 2.34 these three are in libpthread, and a program without that has one thread. */

int __wrap_pthread_key_create(pthread_key_t *key, void (*destructor)(void *))
{
    __typeof__(&pthread_key_create) function = NEXT(pthread_key_create);
    return function ? function(key, destructor) : ENOSYS;
}

int __wrap_pthread_setspecific(pthread_key_t key, const void *value)
{
    return NEXT(pthread_setspecific)(key, value);
}

int __wrap_pthread_once(pthread_once_t *once, void (*routine)(void))
{
    enum { DONE = 2 }; /* as libpthread marks it, should that come later */
    __typeof__(&pthread_once) function = NEXT(pthread_once);
    if (function)
        return function(once, routine);
    if (*once != DONE)
        routine();
    *once = DONE;
    return 0;
}

/* libgcc never calls this: it takes the symbol's presence to mean that the program has threads. */
const char __wrap___pthread_key_create;

#ifdef DLFO_EH_SEGMENT_TYPE
__typeof__(_dl_find_object) __wrap__dl_find_object;

static int find_by_search(void *address, struct dl_find_object *found)
{
    struct image image;
    loader_hold();
    bool exists = loader_search((uintptr_t)address, &image);
    loader_release();
    if (!exists)
        return -1;
    const Elf64_Phdr *index = image_segment(&image, PT_GNU_EH_FRAME);
    *found = (struct dl_find_object){.dlfo_link_map = (struct link_map *)image.map,
                                     .dlfo_map_start = (void *)image.map->l_addr,
                                     .dlfo_eh_frame = index ? (void *)image_address(&image, index) : NULL};
    return 0;
}

int __wrap__dl_find_object(void *address, struct dl_find_object *found)
{
    static __typeof__(&_dl_find_object) chosen;
    if (unlikely(!__atomic_load_n(&chosen, __ATOMIC_RELAXED)))
        __atomic_store_n(&chosen, symbol_in_libc("_dl_find_object") ?: (void *)find_by_search,
                         __ATOMIC_RELAXED);
    return __atomic_load_n(&chosen, __ATOMIC_RELAXED)(address, found);
}
#endif

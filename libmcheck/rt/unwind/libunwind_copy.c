#include "libmcheck/rt/unwind/libunwind_copy.h"

#include "libmcheck/rt/os/os.h"
#include "libmcheck/rt/text/compare.h"
#include "libmcheck/rt/unwind/private_library.h"
#include "libmcheck/rt/unwind/symbol.h"

#define QUOTED(word) #word
#define EXPANDED(macro) QUOTED(macro)

#define FILE_NAME "libunwind-" EXPANDED(UNW_TARGET) ".so.8"

#ifndef UNWIND_FOLDER
#define UNWIND_FOLDER ""
#endif

/* Where configure found it, and then where distributions keep it. */
#define FOLDERS \
    UNWIND_FOLDER ":/usr/lib/" EXPANDED(UNW_TARGET) "-linux-gnu:/usr/lib64:/usr/lib:/usr/local/lib"

enum { POOL_BYTES = 64 * 1024, POOL_ALIGNMENT = 16 };

static void *take_memory(size_t size)
{
    static _Alignas(POOL_ALIGNMENT) char pool[POOL_BYTES];
    static size_t used;
    size = align_up(size, POOL_ALIGNMENT);
    if (size > sizeof pool - used)
        return os_map_internal(size);
    used += size;
    return pool + used - size;
}

static void *take_array(size_t count, size_t size)
{
    return take_memory(count * size);
}

static void *take_pages(void *at, size_t size, int protection, int flags, int descriptor)
{
    (void)at, (void)protection, (void)flags;
    return (descriptor < 0 ? take_memory(size) : NULL) ?: MAP_FAILED;
}

static int succeed(void)
{
    return 0;
}

static int refuse(void)
{
    return -1;
}

static void *find_import(const char *name, bool is_weak)
{
    /* The pipe and mincore serve libunwind's checks of addresses, which unwinder.c makes for it. */
    static const struct symbol_redirection stand_ins[] = {
        {"malloc", take_memory}, {"calloc", take_array}, {"mmap", take_pages},     {"mmap64", take_pages},
        {"free", succeed},       {"munmap", succeed},    {"sigprocmask", succeed}, {"mincore", succeed},
        {"pipe2", refuse},       {"pipe", refuse},
    };
    for (size_t i = 0; i < COUNT_OF(stand_ins); i++)
        if (string_equals(stand_ins[i].name, name))
            return stand_ins[i].function;
    /* libunwind imports its mutex functions weakly, and takes no locks if they are missing. */
    return is_weak ? NULL : symbol_in_libc(name);
}

bool libunwind_load(struct libunwind *functions)
{
    struct dynamic tables;
    if (!symbol_in_libc("memset") || !private_library_load(FILE_NAME, FOLDERS, find_import, &tables))
        return false;
#define FIND(name) &&(functions->name = dynamic_address(&tables, EXPANDED(unw_##name)))
    return true LIBUNWIND_FUNCTIONS(FIND);
}

#include "libmcheck/rt/unwind/loader.h"

#include <dlfcn.h>
#include <string.h>

#include "libmcheck/rt/os/os.h"

/* A test sets this to 0, to try what glibc before 2.35 gets. */
#ifndef LOADER_HAS_FIND_OBJECT
#ifdef DLFO_EH_SEGMENT_TYPE
#define LOADER_HAS_FIND_OBJECT 1
#else
#define LOADER_HAS_FIND_OBJECT 0
#endif
#endif

/* How long loader_hold waits for a dlclose. */
enum { PATIENCE_NAPS = NAPS_PER_SECOND / 10 };

/* Threads that are reading the list of modules, and threads in dlclose.  Each raises its own count and then
 * reads the other, in sequential consistency, so they cannot both miss each other. */
static uint32_t holders, closers;
static _Thread_local uint32_t own_closes;

/* Code that runs inside this thread's dlclose has the loader's lock, which keeps other closers out. */
static bool another_thread_closes(void)
{
    return own_closes == 0 && __atomic_load_n(&closers, __ATOMIC_SEQ_CST) != 0;
}

static bool try_hold(void)
{
    __atomic_add_fetch(&holders, 1, __ATOMIC_SEQ_CST);
    if (!another_thread_closes())
        return true;
    loader_release();
    return false;
}

const struct link_map *loader_hold(void)
{
    for (unsigned naps = 0; naps < PATIENCE_NAPS; naps++) {
        if (try_hold())
            return _r_debug.r_map;
        os_nap();
    }
    /* A dlclose this slow is in a destructor, which may be waiting for us; it is not changing the list. */
    __atomic_add_fetch(&holders, 1, __ATOMIC_SEQ_CST);
    return _r_debug.r_map;
}

void loader_release(void)
{
    __atomic_sub_fetch(&holders, 1, __ATOMIC_SEQ_CST);
}

int loader_close(int (*real_dlclose)(void *), void *handle)
{
    own_closes++;
    __atomic_add_fetch(&closers, 1, __ATOMIC_SEQ_CST);
    while (__atomic_load_n(&holders, __ATOMIC_SEQ_CST) != 0)
        os_nap();
    int result = real_dlclose(handle);
    __atomic_sub_fetch(&closers, 1, __ATOMIC_SEQ_CST);
    own_closes--;
    return result;
}

void loader_fork_child(void)
{
    holders = 0;
    closers = own_closes;
}

bool image_is_program(const struct image *image)
{
    return !image->map->l_prev && !image->map->l_name[0];
}

const Elf64_Phdr *image_segment(const struct image *image, uint32_t type)
{
    for (size_t i = 0; i < image->segment_count; i++)
        if (image->segments[i].p_type == type)
            return &image->segments[i];
    return NULL;
}

const Elf64_Phdr *image_segment_at(const struct image *image, uint32_t type, uintptr_t address)
{
    for (size_t i = 0; i < image->segment_count; i++) {
        const Elf64_Phdr *segment = &image->segments[i];
        if (segment->p_type == type && address - image_address(image, segment) < segment->p_memsz)
            return segment;
    }
    return NULL;
}

/* `start` is where the module's ELF header should be, and is readable. */
static bool read_image(const struct link_map *map, uintptr_t start, struct image *image)
{
    image->map = map;
    if (image_is_program(image)) {
        image->segments = (const Elf64_Phdr *)os_auxiliary(AT_PHDR);
        image->segment_count = os_auxiliary(AT_PHNUM);
        return image->segments != NULL;
    }
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)start;
    if (!header || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
        return false;
    image->segments = (const Elf64_Phdr *)(start + header->e_phoff);
    image->segment_count = header->e_phnum;
    /* patchelf moves the table to the end of the file, and maps it wherever there is room. */
    uintptr_t end = (uintptr_t)(image->segments + image->segment_count);
    if (end - start > os_page_size() &&
        !(address_is_readable((uintptr_t)image->segments) && address_is_readable(end - sizeof(uintptr_t))))
        return false;
    return image_segment_at(image, PT_DYNAMIC, (uintptr_t)map->l_ld) != NULL;
}

bool loader_search(uintptr_t address, struct image *image)
{
    /* A module's bias is at or below its start, so the nearest bias below the address is the candidate. */
    const struct link_map *program = _r_debug.r_map, *nearest = NULL;
    if (program && read_image(program, 0, image) && image_segment_at(image, PT_LOAD, address))
        return true;
    for (const struct link_map *map = program; map; map = map->l_next)
        if (map->l_addr <= address && (!nearest || map->l_addr > nearest->l_addr))
            nearest = map;
    return nearest && address_is_readable(nearest->l_addr) && read_image(nearest, nearest->l_addr, image) &&
           image_segment_at(image, PT_LOAD, address);
}

#if LOADER_HAS_FIND_OBJECT

bool loader_find(uintptr_t address, struct image *image)
{
    struct dl_find_object found;
    return _dl_find_object((void *)address, &found) == 0 &&
           read_image(found.dlfo_link_map, (uintptr_t)found.dlfo_map_start, image);
}

bool loader_lacks(uintptr_t address)
{
    struct dl_find_object found;
    return _dl_find_object((void *)address, &found) != 0;
}

bool loader_is_unsure(void)
{
    return false;
}

#else

bool loader_find(uintptr_t address, struct image *image)
{
    if (!try_hold())
        return false;
    bool found = loader_search(address, image);
    loader_release();
    return found;
}

/* During another thread's dlclose the answer is false; that thread checks every module once it is done. */
bool loader_lacks(uintptr_t address)
{
    if (!try_hold())
        return false;
    struct image image;
    bool found = loader_search(address, &image);
    loader_release();
    return !found;
}

bool loader_is_unsure(void)
{
    return another_thread_closes();
}

#endif

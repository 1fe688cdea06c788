/* The dynamic loader's modules, read without its locks: a thread that holds one of those may be waiting
 * for the very thread that is in malloc. */
#pragma once

#include <link.h>

#include "libmcheck/rt/base.h"

/* A module as it lies in memory.  It is valid only while the module stays loaded. */
struct image {
    const struct link_map *map;
    const Elf64_Phdr *segments;
    size_t segment_count;
};

/* Finds the module that holds `address`. */
bool loader_find(uintptr_t address, struct image *image);

/* Whether no module holds `address`.  Unlike loader_find, it is safe for a module that is being unloaded. */
bool loader_lacks(uintptr_t address);

/* Whether loader_find may miss a module just now: glibc is older than 2.35, and a dlclose is under way. */
bool loader_is_unsure(void);

/* Returns the head of the list of modules, and makes dlclose wait until loader_release. */
const struct link_map *loader_hold(void);
void loader_release(void);

/* As loader_find, by going through the list, which the caller holds. */
bool loader_search(uintptr_t address, struct image *image);

/* Calls `real_dlclose` once no thread holds the list. */
int loader_close(int (*real_dlclose)(void *), void *handle);

void loader_fork_child(void);

bool image_is_program(const struct image *image);

/* The first segment of this type; or with `address`, the one that holds it.  NULL if there is none. */
const Elf64_Phdr *image_segment(const struct image *image, uint32_t type);
const Elf64_Phdr *image_segment_at(const struct image *image, uint32_t type, uintptr_t address);

static inline uintptr_t image_address(const struct image *image, const Elf64_Phdr *segment)
{
    return image->map->l_addr + segment->p_vaddr;
}

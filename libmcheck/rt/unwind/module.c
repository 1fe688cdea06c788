#include "libmcheck/rt/unwind/module.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>

#include "libmcheck/rt/os/os.h"
#include "libmcheck/rt/text/compare.h"
#include "libmcheck/rt/unwind/loader.h"

enum { MODULE_LIMIT = MODULE_CHUNKS * MODULE_CHUNK_ENTRIES - 1, PATH_POOL_BYTES = 32 * 1024 };

/* Paths are cut from a pool.  The first pool and chunk are static, so that a report needs no memory. */
struct path_pool {
    size_t used;
    char bytes[PATH_POOL_BYTES];
};

struct stack_depot stack_depot;
static struct loaded_module first_chunk[MODULE_CHUNK_ENTRIES];
static struct path_pool first_pool, *path_pool = &first_pool;
static uint32_t unloads;
static bool start_up_is_over;

static struct loaded_module *entry(uint32_t number)
{
    /* Acquire: pairs with the release in new_entry. */
    uint64_t chunk =
        __atomic_load_n(&stack_depot.module_chunks[number / MODULE_CHUNK_ENTRIES], __ATOMIC_ACQUIRE);
    return chunk ? (struct loaded_module *)chunk + number % MODULE_CHUNK_ENTRIES : NULL;
}

static enum module_state state_of(const struct loaded_module *module)
{
    /* Acquire: pairs with the release in add_module. */
    return module ? __atomic_load_n(&module->state, __ATOMIC_ACQUIRE) : MODULE_INCOMPLETE;
}

static uint32_t highest_number(void)
{
    return __atomic_load_n(&stack_depot.module_count, __ATOMIC_RELAXED);
}

const struct loaded_module *module_by_number(uint32_t number)
{
    const struct loaded_module *module = number <= MODULE_LIMIT ? entry(number) : NULL;
    return state_of(module) == MODULE_INCOMPLETE ? NULL : module;
}

static const char *last_part(const char *path, size_t length)
{
    while (length > 0 && path[length - 1] != '/')
        length--;
    return path + length;
}

const char *module_name(const struct loaded_module *module)
{
    return last_part(module_path(module), module->path_length);
}

static struct loaded_module *new_entry(void)
{
    uint32_t count = highest_number();
    do {
        if (count == MODULE_LIMIT)
            return NULL;
    } while (!__atomic_compare_exchange_n(&stack_depot.module_count, &count, count + 1, true,
                                          __ATOMIC_RELAXED, __ATOMIC_RELAXED));
    uint32_t number = count + 1, index = number / MODULE_CHUNK_ENTRIES;
    if (!entry(number)) {
        uint64_t none = 0;
        void *chunk = index == 0 ? first_chunk : os_map_internal(sizeof first_chunk);
        __atomic_compare_exchange_n(&stack_depot.module_chunks[index], &none, (uintptr_t)chunk, false,
                                    __ATOMIC_RELEASE, __ATOMIC_RELAXED);
    }
    struct loaded_module *module = entry(number);
    if (module)
        module->number = (uint16_t)number;
    return module;
}

/* A path is built in place, in more room than it needs; trim_path gives back the rest if it can. */
static char *reserve_path(size_t size, struct path_pool **pool)
{
    /* Acquire: pairs with the release below. */
    *pool = __atomic_load_n(&path_pool, __ATOMIC_ACQUIRE);
    size_t offset = __atomic_fetch_add(&(*pool)->used, size, __ATOMIC_ACQUIRE);
    if (offset + size <= PATH_POOL_BYTES)
        return (*pool)->bytes + offset;
    *pool = os_map_internal(sizeof **pool);
    if (!*pool)
        return NULL;
    (*pool)->used = size;
    __atomic_store_n(&path_pool, *pool, __ATOMIC_RELEASE);
    return (*pool)->bytes;
}

static void trim_path(struct path_pool *pool, const char *path, size_t reserved, size_t needed)
{
    size_t offset = (size_t)(path - pool->bytes), end = offset + reserved;
    /* Release: the next owner of these bytes, in reserve_path, must come after our writes to them. */
    __atomic_compare_exchange_n(&pool->used, &end, offset + needed, false, __ATOMIC_RELEASE,
                                __ATOMIC_RELAXED);
}

static size_t append(char *path, size_t length, const char *name)
{
    size_t name_length = min_size(strlen(name), PATH_MAX);
    /* NOLINTNEXTLINE(bugprone-not-null-terminated-result): store_path ends it */
    memcpy(path + length, name, name_length);
    return length + name_length;
}

/* Writes `name`, after the working folder if it is relative. */
static size_t write_absolute(char *path, const char *name)
{
    size_t length = name[0] == '/' ? 0 : os_working_folder(path, PATH_MAX);
    return append(path, length > 0 ? append(path, length, "/") : 0, name);
}

/* By now the program may have changed its folder, or entered a sandbox, so the folder is taken from the
 * mapping.  The library keeps the name that it was loaded by. */
static size_t write_mapped_path(char *path, const char *name, uintptr_t start)
{
    size_t folder_length = (size_t)(last_part(path, os_mapped_path(start, path, PATH_MAX)) - path);
    if (folder_length == 0)
        return append(path, 0, name);
    size_t length = append(path, folder_length, last_part(name, strlen(name)));
    path[length] = '\0';
    int descriptor = os_open(path, O_PATH, 0);
    if (descriptor < 0) /* that name is a link from another folder */
        return append(path, 0, name);
    os_close(descriptor);
    return length;
}

static size_t write_path(char *path, const struct image *image, uintptr_t start)
{
    const char *name = image->map->l_name;
    if (image_is_program(image)) {
        /* With no interpreter of its own, the executable may be the loader, given the program as an argument.
         */
        size_t length = os_auxiliary(AT_BASE) != 0 ? os_read_link("/proc/self/exe", path, PATH_MAX) : 0;
        name = (const char *)os_auxiliary(AT_EXECFN);
        return length > 0 || !name ? length : write_absolute(path, name);
    }
    if (name[0] == '/' || start == os_auxiliary(AT_SYSINFO_EHDR)) /* the vDSO's name is no path */
        return append(path, 0, name);
    return start_up_is_over ? write_mapped_path(path, name, start) : write_absolute(path, name);
}

static void store_path(struct loaded_module *module, const struct image *image)
{
    enum { ROOM = 2 * PATH_MAX + 1 };
    struct path_pool *pool;
    char *path = reserve_path(ROOM, &pool);
    module->path = (uintptr_t)(path ? path : "");
    if (!path)
        return;
    size_t length = write_path(path, image, module->start);
    path[length] = '\0';
    module->path_length = (uint32_t)length;
    trim_path(pool, path, ROOM, length + 1);
}

static void read_build_id(struct loaded_module *module, uintptr_t notes, size_t size, size_t alignment)
{
    for (size_t offset = 0; offset + sizeof(Elf64_Nhdr) <= size;) {
        const Elf64_Nhdr *note = (const Elf64_Nhdr *)(notes + offset);
        size_t content = align_up(offset + sizeof *note + note->n_namesz, alignment);
        if (content + note->n_descsz > size)
            return;
        if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == sizeof ELF_NOTE_GNU &&
            memcmp(note + 1, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0) {
            module->build_id_length = (uint8_t)min_size(note->n_descsz, MODULE_BUILD_ID_MAX);
            memcpy(module->build_id, (const void *)(notes + content), module->build_id_length);
            return;
        }
        offset = align_up(content + note->n_descsz, alignment);
    }
}

/* Everything but the path, the number and the state. */
static void describe(const struct image *image, struct loaded_module *module)
{
    module->start = UINT64_MAX;
    module->bias = image->map->l_addr;
    for (size_t i = 0; i < image->segment_count; i++) {
        const Elf64_Phdr *segment = &image->segments[i];
        uintptr_t address = image_address(image, segment);
        if (segment->p_type == PT_LOAD) {
            module->start = min_size(module->start, address);
            module->end = max_size(module->end, address + segment->p_memsz);
        } else if (segment->p_type == PT_GNU_EH_FRAME) {
            module->unwind_index = address;
        } else if (segment->p_type == PT_NOTE && image_segment_at(image, PT_LOAD, address)) {
            read_build_id(module, address, segment->p_filesz,
                          segment->p_align == sizeof(uint64_t) ? sizeof(uint64_t) : sizeof(uint32_t));
        }
    }
}

/* Two threads may both add a module; either entry then serves. */
static const struct loaded_module *add_module(const struct image *image)
{
    struct loaded_module *module = new_entry();
    if (!module)
        return NULL;
    describe(image, module);
    store_path(module, image);
    __atomic_store_n(&module->state, MODULE_LOADED, __ATOMIC_RELEASE);
    return module;
}

static bool has_path(const struct loaded_module *module, const char *name)
{
    if (module->path_length == 0 || !name[0])
        return true;
    return name[0] == '/' ? string_equals(module_path(module), name)
                          : string_equals(module_name(module), last_part(name, strlen(name)));
}

static bool is_same(const struct loaded_module *module, const struct loaded_module *seen, const char *name)
{
    return module->start == seen->start && module->end == seen->end &&
           module->unwind_index == seen->unwind_index &&
           memcmp(module->build_id, seen->build_id, sizeof seen->build_id) == 0 && has_path(module, name);
}

static void mark_unloaded(struct loaded_module *module)
{
    __atomic_store_n(&module->state, MODULE_UNLOADED, __ATOMIC_RELAXED);
    /* Release: pairs with the acquire in module_unload_count. */
    __atomic_add_fetch(&unloads, 1, __ATOMIC_RELEASE);
}

static const struct loaded_module *find_known(uintptr_t address)
{
    for (uint32_t number = highest_number(); number > 0; number--) {
        const struct loaded_module *module = entry(number);
        if (state_of(module) == MODULE_LOADED && module->start <= address && address < module->end)
            return module;
    }
    return NULL;
}

const struct loaded_module *module_find(uintptr_t address)
{
    struct image image;
    if (!loader_find(address, &image))
        return loader_is_unsure() ? find_known(address) : NULL;
    struct loaded_module seen = {0}, *found = NULL;
    describe(&image, &seen);
    for (uint32_t number = highest_number(); number > 0; number--) {
        struct loaded_module *module = entry(number);
        enum module_state state = state_of(module);
        if (state == MODULE_INCOMPLETE || module->end <= seen.start || seen.end <= module->start)
            continue;
        bool same = is_same(module, &seen, image.map->l_name);
        if (same && state == MODULE_LOADED)
            return module;
        /* A plugin that comes and goes keeps one entry, if a build ID proves that it has not changed. */
        if (same && seen.build_id_length != 0)
            found = module;
        else if (state == MODULE_LOADED)
            mark_unloaded(module); /* by libc itself, which does not call dlclose */
    }
    if (!found)
        return add_module(&image);
    __atomic_store_n(&found->state, MODULE_LOADED, __ATOMIC_RELAXED);
    return found;
}

bool module_is_ours(uintptr_t address)
{
    return module_find(address) == module_find((uintptr_t)&stack_depot);
}

const struct loaded_module *module_of_library(void)
{
    return module_is_ours(os_auxiliary(AT_PHDR)) ? NULL : module_find((uintptr_t)&stack_depot);
}

void modules_start(void)
{
    for (const struct link_map *map = loader_hold(); map; map = map->l_next)
        if (map->l_name[0] != '/')
            module_find(map->l_prev ? (uintptr_t)map->l_ld : os_auxiliary(AT_ENTRY));
    loader_release();
    start_up_is_over = true;
}

void module_notice_unloads(void)
{
    for (uint32_t number = highest_number(); number > 0; number--) {
        struct loaded_module *module = entry(number);
        if (state_of(module) == MODULE_LOADED && loader_lacks(module->start))
            mark_unloaded(module);
    }
}

uint32_t module_unload_count(void)
{
    return __atomic_load_n(&unloads, __ATOMIC_ACQUIRE);
}

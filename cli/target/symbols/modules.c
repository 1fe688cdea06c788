/* Works out which modules a process had loaded.  The kernel lists the mapped files and dumps their ELF
 * headers.  qemu does neither, and a cut gcore has no list; there the loader's own list gives the names. */
#include "cli/target/core/core.h"
#include "cli/target/symbols/binary.h"
#include "cli/target/symbols/moved_files.h"

#include <limits.h>
#include <stdlib.h>

/* A module takes at least two of the 65,530 mappings that Linux allows a process by default. */
enum { MAX_MODULES = 32768, MAX_RANGES = 4 * MAX_MODULES };
enum { MAX_DYNAMIC_ENTRIES = 512, MAX_FILE_WARNINGS = 5 };

/* The public start of glibc's struct link_map, and where struct r_debug points to the first. */
struct loader_entry {
    uint64_t bias, name, dynamic, next;
};
enum { LOADER_LIST_OFFSET = 8 };

struct search {
    struct core *core;
    const struct target_source *source; /* NULL: open no file */
    GArray *loader_entries;
    unsigned unfound;
};

/* A module, as far as it is known so far. */
struct candidate {
    const struct core *core;
    const char *path;
    const struct segment *first;
    const struct loader_entry *entry;
    bool is_executable, has_headers;
    uint64_t bias; /* set once it is added */
    struct elf_image headers;
};

static const struct module_range *range_at(const struct core *core, uint64_t address)
{
    return RANGE_AT(core->module_ranges, struct module_range, address);
}

/* Sets `has_headers` if the segment starts with the ELF headers of a module for this machine. */
static void read_headers(struct candidate *candidate)
{
    const struct core *core = candidate->core;
    const struct segment *first = candidate->first;
    candidate->has_headers = first && elf_image_parse(&candidate->headers, first->bytes, first->present) &&
                             candidate->headers.header.e_machine == core->architecture->elf_machine;
}

static uint64_t bias_of(const struct candidate *candidate, const struct elf_image *image)
{
    if (candidate->entry)
        return candidate->entry->bias;
    return candidate->first ? candidate->first->start - image->start
                            : candidate->core->startup.entry - image->header.e_entry;
}

/* Where the core has no build ID, a different build is usually recognised by its layout. */
static bool layout_fits(const void *context, const struct elf_image *image)
{
    const struct candidate *candidate = context;
    const struct core *core = candidate->core;
    uint64_t bias = bias_of(candidate, image);
    if (image->header.e_machine != core->architecture->elf_machine || bias % core->target.page_size ||
        (candidate->entry && candidate->entry->dynamic != bias + image->dynamic.address))
        return false;
    for (size_t i = 0; i < image->header.e_phnum; i++) {
        Elf64_Phdr load = elf_image_program_header(image, i);
        if (load.p_type != PT_LOAD || !load.p_filesz)
            continue;
        uint64_t last = bias + load.p_vaddr + load.p_filesz - 1;
        const struct segment *segment = target_segment_at(&core->target, last);
        if (!segment ||
            (candidate->first && candidate->first->file &&
             (!segment->file || segment->end - last > core->target.page_size ||
              segment->file_offset + (last - segment->start) != load.p_offset + load.p_filesz - 1)))
            return false;
    }
    return true;
}

/* A program may also map an ELF file just to read it; then its data is not where a loader puts it. */
static bool is_loaded(const struct core *core, const struct elf_image *image, uint64_t bias)
{
    uint64_t start = bias + image->start, end = bias + image->end;
    if (start >= end || start % sizeof(uint64_t) || range_at(core, start))
        return false;
    const struct segment *first = target_segment_at(&core->target, start);
    const struct segment *data = target_segment_at(&core->target, bias + image->data);
    return first && (!image->data || (data && (data != first || (data->permissions & PERMIT_WRITE))));
}

static void insert_range(GArray *array, const void *element, uint64_t start)
{
    g_array_insert_vals(array, (unsigned)range_search(array, g_array_get_element_size(array), start), element,
                        1);
}

/* Whole pages, within the module's own bounds. */
static void add_ranges(struct core *core, const struct elf_image *image, const struct target_module *module)
{
    uint64_t page_size = core->target.page_size, reached = image->start;
    for (size_t i = 0; i < image->header.e_phnum; i++) {
        Elf64_Phdr load = elf_image_program_header(image, i);
        if (load.p_type != PT_LOAD)
            continue;
        uint64_t start = MAX(reached, load.p_vaddr - load.p_vaddr % page_size),
                 end = load.p_vaddr + load.p_memsz;
        end += MIN(-end % page_size, image->end - end);
        struct module_range range = {module->bias + start, module->bias + end, module->start};
        if (start < end && !range_overlapping(core->module_ranges, sizeof range, range.start, range.end))
            insert_range(core->module_ranges, &range, range.start);
        reached = MAX(reached, end);
    }
}

static void add_read_only_pieces(struct core *core, const struct elf_image *image, uint64_t bias)
{
    for (size_t i = 0; i < image->header.e_phnum; i++) {
        Elf64_Phdr load = elf_image_program_header(image, i);
        if (load.p_type != PT_LOAD || (load.p_flags & PF_W) || !load.p_filesz ||
            load.p_offset > image->size || load.p_filesz > image->size - load.p_offset ||
            (bias + load.p_vaddr - load.p_offset) % sizeof(uint64_t))
            continue;
        uint64_t start = bias + load.p_vaddr;
        struct piece piece = {start, start + load.p_filesz, image->bytes + load.p_offset};
        if (piece.start < piece.end &&
            !range_overlapping(core->module_pieces, sizeof piece, piece.start, piece.end))
            insert_range(core->module_pieces, &piece, start);
    }
}

static void warn_unfound(struct search *search, const struct target_module *module, const char *other_build)
{
    if (!module->is_executable && ++search->unfound > MAX_FILE_WARNINGS)
        return;
    const char *flag = module->is_executable ? "--exe" : "--sysroot";
    g_autofree char *wanted = module->build_id
                                  ? g_strconcat("build ID ", module->build_id, NULL)
                                  : g_strdup("the file that ran (the core has no build ID for it)");
    if (other_build)
        core_warn(search->core, "%s is not the build that ran; for symbols and whole stacks, point %s at %s.",
                  other_build, flag, wanted);
    else
        core_warn(search->core, "%s was not found; for symbols and whole stacks, point %s at %s.",
                  module->path, flag, wanted);
}

static const char *keep_path(struct core *core, const char *path)
{
    static const char deleted[] = " (deleted)";
    if (!path || !*path)
        return NULL;
    size_t length = strlen(path) - (g_str_has_suffix(path, deleted) ? strlen(deleted) : 0);
    return g_string_chunk_insert_len(core->strings, path, (gssize)length);
}

/* Returns the headers of the module that it added, which last until `candidate` goes; or NULL. */
static const struct elf_image *add_module(struct search *search, struct candidate *candidate)
{
    struct core *core = search->core;
    if (core->modules->len >= MAX_MODULES || core->module_ranges->len >= MAX_RANGES)
        return NULL;
    bool is_vdso = candidate->first && candidate->first->start == core->startup.vdso;
    struct binary_query query = {
        .path = is_vdso ? "[vdso]" : keep_path(core, candidate->path),
        .is_executable = candidate->is_executable,
        .fits = layout_fits,
        .context = candidate,
        .loaded = candidate->has_headers ? &candidate->headers : NULL,
        .first = candidate->first,
    };
    bool wants_file = search->source && !is_vdso;
    g_autofree char *other_build = NULL;
    struct binary *file = wants_file ? binary_find(search->source, &query, &other_build) : NULL;
    if (file)
        g_ptr_array_add(core->binaries, file);
    const struct elf_image *image = file ? &file->image : query.loaded;
    if (!image) {
        if (wants_file && query.path && (candidate->is_executable || candidate->entry))
            warn_unfound(search,
                         &(struct target_module){.path = query.path, .is_executable = query.is_executable},
                         other_build);
        return NULL;
    }
    candidate->bias = bias_of(candidate, image);
    if (!is_loaded(core, image, candidate->bias))
        return NULL;

    struct target_module module = {
        .path = query.path ? query.path
                : file     ? file->path
                           : "[unnamed]",
        .file = file ? file->path : NULL,
        .build_id = *image->build_id ? core_keep(core, image->build_id) : NULL,
        .bias = candidate->bias,
        .start = candidate->bias + image->start,
        .end = candidate->bias + image->end,
        .is_executable = candidate->is_executable,
        .rebuilt = !file && other_build,
    };
    g_array_append_val(core->modules, module);
    add_ranges(core, image, &module);
    if (file)
        add_read_only_pieces(core, image, module.bias);
    if (wants_file && query.path && !file)
        warn_unfound(search, &module, other_build);
    return image;
}

static void read_loader_list(struct search *search, const struct elf_image *executable, uint64_t bias)
{
    const struct target *target = &search->core->target;
    uint64_t next = 0;
    Elf64_Dyn tag;
    for (size_t i = 0; i < MIN(executable->dynamic.size / sizeof tag, MAX_DYNAMIC_ENTRIES); i++)
        if (target_read(target, bias + executable->dynamic.address + i * sizeof tag, &tag, sizeof tag) &&
            tag.d_tag == DT_DEBUG)
            target_word(target, tag.d_un.d_ptr + LOADER_LIST_OFFSET, &next);
    for (struct loader_entry entry;
         search->loader_entries->len < MAX_MODULES && target_read(target, next, &entry, sizeof entry);
         next = entry.next)
        g_array_append_val(search->loader_entries, entry);
}

/* The mapping of offset 0 of the file that has the entry point.  With no notes, the lowest module. */
static const struct segment *find_executable(const struct core *core)
{
    const struct target *target = &core->target;
    const struct segment *entry = target_segment_at(target, core->startup.entry);
    struct candidate candidate = {.core = core};
    if (!entry) {
        for (size_t i = 0; i < target->segment_count && !candidate.has_headers; i++) {
            candidate.first = &target->segments[i];
            read_headers(&candidate);
        }
        return candidate.has_headers ? candidate.first : NULL;
    }
    for (size_t i = (size_t)(entry - target->segments) + 1; i-- > 0;) {
        candidate.first = &target->segments[i];
        read_headers(&candidate);
        if (candidate.has_headers &&
            candidate.first->start - candidate.headers.start + candidate.headers.header.e_entry ==
                core->startup.entry)
            return candidate.first;
        if (!candidate.has_headers && entry->file && candidate.first->file_offset == 0 &&
            g_strcmp0(candidate.first->file, entry->file) == 0)
            return candidate.first;
    }
    return NULL;
}

static void add_executable(struct search *search)
{
    struct core *core = search->core;
    struct candidate candidate = {.core = core, .first = find_executable(core), .is_executable = true};
    read_headers(&candidate);
    candidate.path = candidate.first && candidate.first->file
                         ? candidate.first->file
                         : target_string(&core->target, core->startup.executable_name, PATH_MAX);
    const struct elf_image *image = add_module(search, &candidate);
    if (image && core->file_mappings->len == 0)
        read_loader_list(search, image, candidate.bias);
}

static void add_from_loader(struct search *search, const struct loader_entry *entry)
{
    const struct target *target = &search->core->target;
    struct candidate candidate = {
        .core = search->core,
        .path = target_string(target, entry->name, PATH_MAX),
        .first = target_segment_at(target, entry->bias),
        .entry = entry,
    };
    read_headers(&candidate);
    if (candidate.path && strchr(candidate.path, '/') && !range_at(search->core, entry->dynamic))
        add_module(search, &candidate);
}

static void add_from_segment(struct search *search, const struct segment *segment)
{
    const struct core *core = search->core;
    struct candidate candidate = {.core = core, .path = segment->file, .first = segment};
    if (segment->file_offset || range_at(core, segment->start))
        return;
    if (!segment->file && core->file_mappings->len && segment->start != core->startup.vdso)
        return;
    read_headers(&candidate);
    if (candidate.has_headers || (segment->file && !segment->present))
        add_module(search, &candidate);
}

static bool check_source(const struct target_source *source, GError **error)
{
    if (!moved_files_check(source->executable, source->sysroot, error))
        return false;
    if (!source->executable)
        return true;
    struct binary *file = binary_open(source->executable, error);
    if (!file)
        return false;
    binary_free(file);
    return true;
}

static void warn_if_executable_unused(struct core *core, const char *executable)
{
    for (size_t i = 0; i < core->modules->len; i++) {
        const struct target_module *module = &g_array_index(core->modules, struct target_module, i);
        if (!module->is_executable)
            continue;
        if (module->file && !g_str_equal(module->file, executable))
            core_warn(core, "%s is not the build that ran (build ID %s); %s is used instead.", executable,
                      module->build_id ? module->build_id : "none", module->file);
        return;
    }
    core_warn(core, "%s does not fit the core, and is not used.", executable);
}

bool core_find_modules(struct core *core, const struct target_source *source, GError **error)
{
    if (source && !check_source(source, error))
        return false;
    g_autoptr(GArray) entries = g_array_new(false, false, sizeof(struct loader_entry));
    struct search search = {core, source, entries, 0};
    add_executable(&search);
    for (size_t i = 0; i < entries->len; i++)
        add_from_loader(&search, &g_array_index(entries, struct loader_entry, i));
    for (size_t i = 0; i < core->target.segment_count; i++)
        add_from_segment(&search, &core->target.segments[i]);
    g_array_sort(core->modules, compare_starts);

    if (search.unfound > MAX_FILE_WARNINGS)
        core_warn(core, "The files of %u more libraries were not found.", search.unfound - MAX_FILE_WARNINGS);
    if (source && source->executable)
        warn_if_executable_unused(core, source->executable);
    return true;
}

const struct target_module *target_module_at(const struct target *target, uint64_t address)
{
    const struct module_range *range = range_at(core_of(target), address);
    return range ? bsearch(&range->module_start, target->modules, target->module_count,
                           sizeof *target->modules, compare_starts)
                 : NULL;
}

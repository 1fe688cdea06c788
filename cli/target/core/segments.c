/* Reads a core's ELF header and program headers into segments, keeping whatever is sound. */
#include "cli/base/units.h"
#include "cli/target/core/core.h"
#include "cli/target/core/program_headers.h"

#include <inttypes.h>

struct damage {
    struct unread_headers headers;
    bool cut_notes, bad_notes;
};

static bool read_header(struct core *core, Elf64_Ehdr *header, GError **error)
{
    const struct core_file *file = &core->file;
    const char *name = core->target.name;
    if (file->size == 0)
        return fail(error, "%s is empty; was the limit on cores (ulimit -c) 0, or the disk full?", name);
    if (file->size < SELFMAG || memcmp(file->bytes, ELFMAG, SELFMAG) != 0)
        return fail(error, "%s is not a core file (ELF, plain or compressed with zstd, lz4, xz or gzip)",
                    name);
    if (file->size < sizeof *header)
        return fail(error, "%s is cut short within its ELF header", name);
    memcpy(header, file->bytes, sizeof *header);
    if (header->e_ident[EI_DATA] != ELFDATA2LSB)
        return fail(error, "%s is not little-endian; only cores from x86-64 and aarch64 can be read", name);
    if (header->e_type != ET_CORE)
        return fail(error, "%s is an ELF file but not a core; name the core, and a program with --exe", name);
    if (header->e_ident[EI_CLASS] != ELFCLASS64)
        return fail(error, "%s is the core of a 32-bit process; only 64-bit cores can be read", name);
    core->architecture = architecture_of(header->e_machine);
    if (!core->architecture)
        return fail(error, "%s is from ELF machine %u; only cores from x86-64 and aarch64 can be read", name,
                    header->e_machine);
    core->target.machine = core->architecture->machine;
    core->pointer_signature_mask = core->architecture->signature_mask;
    if (header->e_phentsize != sizeof(Elf64_Phdr) || header->e_phoff < sizeof *header)
        return fail(error, "%s has a damaged ELF header", name);
    return true;
}

static void add_segment(struct core *core, const Elf64_Phdr *load, uint64_t present)
{
    struct segment segment = {
        .start = load->p_vaddr,
        .end = load->p_vaddr + load->p_memsz,
        .present = present,
        .missing = load->p_filesz - present,
        .bytes = present ? core->file.bytes + load->p_offset : NULL,
        .permissions = (load->p_flags & PF_R ? PERMIT_READ : 0U) |
                       (load->p_flags & PF_W ? PERMIT_WRITE : 0U) |
                       (load->p_flags & PF_X ? PERMIT_EXECUTE : 0U),
    };
    g_array_append_val(core->segments, segment);
}

/* No byte of the file serves twice, or a small file could pose as endless memory. */
static void read_contents(struct core *core, const GArray *loads, struct damage *damage)
{
    const struct core_file *file = &core->file;
    uint64_t used = 0;
    for (size_t i = 0; i < loads->len; i++) {
        const Elf64_Phdr *load = &g_array_index(loads, struct load, i).header;
        uint64_t present = bytes_held(file->size, load->p_offset, load->p_filesz);
        bool is_aligned = ((uintptr_t)file->bytes + load->p_offset) % sizeof(uint64_t) == 0;
        if (present && (load->p_offset < used || (load->p_type == PT_LOAD && !is_aligned))) {
            damage->headers.damaged++;
            continue;
        }
        if (load->p_type == PT_LOAD) {
            add_segment(core, load, present);
        } else {
            damage->cut_notes |= present < load->p_filesz;
            damage->bad_notes |= present && !core_read_notes(core, file->bytes + load->p_offset, present);
        }
        if (present)
            used = load->p_offset + present;
    }
}

/* Sorts ranges, and returns how many it dropped because they overlap an earlier one. */
static uint64_t drop_overlaps(GArray *array)
{
    size_t size = g_array_get_element_size(array);
    unsigned kept = 0, count = array->len;
    uint64_t reached = 0;
    g_array_sort(array, compare_starts);
    for (size_t i = 0; i < count; i++) {
        struct range range;
        memcpy(&range, range_element(array, size, i), sizeof range);
        if (range.start < reached)
            continue;
        memmove(range_element(array, size, kept++), range_element(array, size, i), size);
        reached = range.end;
    }
    g_array_set_size(array, kept);
    return count - kept;
}

/* gcore gives no segment to a mapping that it does not dump, so those come from the list of files. */
static void name_files(struct core *core)
{
    g_autoptr(GArray) unlisted = g_array_new(false, false, sizeof(struct segment));
    for (size_t i = 0; i < core->file_mappings->len; i++) {
        const struct file_mapping *mapping = &g_array_index(core->file_mappings, struct file_mapping, i);
        if (range_overlapping(core->segments, sizeof(struct segment), mapping->start, mapping->end))
            continue;
        struct segment segment = {.start = mapping->start, .end = mapping->end, .permissions = PERMIT_READ};
        g_array_append_val(unlisted, segment);
    }
    g_array_append_vals(core->segments, unlisted->data, unlisted->len);
    g_array_sort(core->segments, compare_starts);

    for (size_t i = 0; i < core->segments->len; i++) {
        struct segment *segment = &g_array_index(core->segments, struct segment, i);
        const struct file_mapping *mapping =
            RANGE_AT(core->file_mappings, struct file_mapping, segment->start);
        if (mapping) {
            core->target.names_files = true;
            segment->file = mapping->path;
            segment->file_offset = mapping->offset + (segment->start - mapping->start);
        }
    }
}

static void apply_residency(struct core *core)
{
    struct residency_entry entry;
    for (size_t i = 0; i < core->residency.size / sizeof entry; i++) {
        memcpy(&entry, core->residency.bytes + i * sizeof entry, sizeof entry);
        struct segment *segment = RANGE_AT(core->segments, struct segment, entry.start);
        if (segment)
            segment->rss = MIN(entry.resident, segment->end - segment->start);
        core->target.records_rss = true;
    }
}

static void join_pieces(struct core *core)
{
    struct piece *last = NULL;
    for (size_t i = 0; i < core->segments->len; i++) {
        const struct segment *segment = &g_array_index(core->segments, struct segment, i);
        struct piece piece = {segment->start, segment->start + segment->present, segment->bytes};
        core->target.missing_bytes += segment->missing;
        if (!segment->present)
            continue;
        if (last && last->end == piece.start && last->bytes + (last->end - last->start) == piece.bytes) {
            last->end = piece.end;
        } else {
            g_array_append_val(core->pieces, piece);
            last = &g_array_index(core->pieces, struct piece, core->pieces->len - 1);
        }
    }
}

static void warn_of_damage(struct core *core, const struct damage *damage)
{
    if (core->file.flaw)
        core_warn(core, "%s", core->file.flaw);
    if (core->target.missing_bytes) {
        uint64_t expected = 0;
        for (size_t i = 0; i < core->segments->len; i++) {
            const struct segment *segment = &g_array_index(core->segments, struct segment, i);
            expected += segment->present + segment->missing;
        }
        core_warn(core, "The core is cut short: %s of its %s of memory is missing.",
                  human_size(core->target.missing_bytes).text, human_size(expected).text);
    }
    uint64_t unread = damage->headers.damaged + damage->headers.cut_off;
    if (unread > 0)
        core_warn(core, "The core's table of segments is damaged: %" PRIu64 " of them cannot be read.",
                  unread);
    if (damage->cut_notes || damage->bad_notes || core->threads->len == 0)
        core_warn(core, "The core's notes are %s, so threads, registers and file names may be missing.",
                  damage->cut_notes ? "cut off" : "damaged");
    core->target.complete = core->warnings->len == 0;
}

bool core_read_segments(struct core *core, GError **error)
{
    Elf64_Ehdr header = {0};
    if (!read_header(core, &header, error))
        return false;
    struct damage damage = {0};
    g_autoptr(GArray) loads =
        program_headers_read(core->file.bytes, core->file.size, &header, &damage.headers);

    /* Some versions of gcore and of qemu pack memory right behind the notes. */
    for (size_t i = loads->len; i-- > 0;) {
        const Elf64_Phdr *load = &g_array_index(loads, struct load, i).header;
        if (load->p_type != PT_LOAD || !bytes_held(core->file.size, load->p_offset, load->p_filesz))
            continue;
        if (!core_file_align(&core->file, load->p_offset, error))
            return false;
        break;
    }
    read_contents(core, loads, &damage);
    damage.headers.damaged += drop_overlaps(core->segments);
    damage.bad_notes |= drop_overlaps(core->file_mappings) > 0;
    name_files(core);
    apply_residency(core);
    join_pieces(core);
    if (core->pieces->len == 0)
        return fail(error, "%s holds no memory: it is %s", core->target.name,
                    damage.headers.damaged ? "damaged" : "cut short within its headers");
    warn_of_damage(core, &damage);
    return true;
}

#include "cli/target/core/core_writer.h"

#include "cli/base/file.h"
#include "cli/base/progress.h"
#include "cli/target/core/core_writer_notes.h"
#include "cli/target/live/proc.h"
#include "cli/target/target.h"

#include <elf.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    COPY_SIZE = 256 << 10, /* stays in the processor's cache between reading and writing */
    PAGES_A_LOOK = 8192,
    MAX_BLIND_SIZE = 64 << 20,    /* of shared memory that is read without knowing which pages exist */
    MAX_UNTOUCHED_SIZE = 1 << 30, /* a bigger one is a reservation, and would only inflate the file */
};

/* In an entry of /proc/PID/pagemap. */
#define PAGE_PRESENT (UINT64_C(1) << 63)
#define PAGE_SWAPPED (UINT64_C(1) << 62)
#define PAGE_GUARD (UINT64_C(1) << 58)
#define PAGE_EXCLUSIVE (UINT64_C(1) << 56)

enum page_use {
    PAGE_UNUSED,
    PAGE_OWN,    /* resident even if it holds zeros */
    PAGE_SHARED, /* with a file or another process; or the kernel's page of zeros, which is to be a hole */
};

struct writer {
    pid_t thread;
    int output, memory, page_map;
    uint64_t page_size;
    uint64_t copied;
    struct progress progress;
    uint64_t entries[PAGES_A_LOOK];
    uint8_t buffer[COPY_SIZE];
};

/* Returns how much it could read.  The slower way also reads PROT_NONE pages. */
static size_t read_memory(struct writer *writer, uint64_t address, size_t size)
{
    struct iovec local = {writer->buffer, size}, remote = {(void *)address, size};
    ssize_t count = process_vm_readv(writer->thread, &local, 1, &remote, 1, 0);
    if (count <= 0)
        count = pread(writer->memory, writer->buffer, size, (off_t)address);
    return count > 0 ? (size_t)count : 0;
}

/* The kernel's default choice (see core(5)), except that untouched memory reads as the zeros that it is. */
static uint64_t size_to_dump(struct writer *writer, const struct mapping *mapping)
{
    uint64_t size = mapping->end - mapping->start;
    if (g_str_equal(mapping->name, "[vdso]"))
        return size;
    if (mapping->is_excluded || g_str_equal(mapping->name, "[vsyscall]"))
        return 0;
    if (!mapping->has_file)
        return mapping->is_touched || (mapping->permissions && size <= MAX_UNTOUCHED_SIZE) ? size : 0;
    if (mapping->is_shared)
        return g_str_has_suffix(mapping->name, " (deleted)") || mapping->name[0] == '[' ? size : 0;
    if (mapping->is_modified)
        return size;
    bool is_module = mapping->offset == 0 && (mapping->permissions & PERMIT_READ) &&
                     read_memory(writer, mapping->start, SELFMAG) == SELFMAG &&
                     memcmp(writer->buffer, ELFMAG, SELFMAG) == 0;
    return is_module ? writer->page_size : 0;
}

/* An unreadable page (a guard, or past the end of its file) stays a hole, as in the kernel's cores. */
static bool copy_run(struct writer *writer, const Elf64_Phdr *load, uint64_t start, uint64_t end,
                     enum page_use use)
{
    while (start < end) {
        size_t count = read_memory(writer, start, MIN(end - start, COPY_SIZE));
        uint64_t offset = load->p_offset + (start - load->p_vaddr);
        if (!(use == PAGE_OWN ? write_at : write_sparse_at)(writer->output, writer->buffer, count, offset))
            return false;
        start += count ? count : writer->page_size;
        writer->copied += count;
        progress_update(&writer->progress, writer->copied);
    }
    return true;
}

static enum page_use page_use(uint64_t entry)
{
    if (!(entry & (PAGE_PRESENT | PAGE_SWAPPED)) || (entry & PAGE_GUARD))
        return PAGE_UNUSED;
    return entry & PAGE_EXCLUSIVE ? PAGE_OWN : PAGE_SHARED;
}

static bool copy_used_pages(struct writer *writer, const Elf64_Phdr *load, uint64_t start, size_t pages)
{
    uint64_t page_size = writer->page_size;
    size_t size = pages * sizeof(uint64_t);
    off_t position = (off_t)(start / page_size * sizeof(uint64_t));
    if (pread(writer->page_map, writer->entries, size, position) != (ssize_t)size)
        return copy_run(writer, load, start, start + pages * page_size, PAGE_SHARED);
    for (size_t first = 0, last = 0; first < pages; first = last) {
        enum page_use use = page_use(writer->entries[first]);
        while (last < pages && page_use(writer->entries[last]) == use)
            last++;
        if (use != PAGE_UNUSED &&
            !copy_run(writer, load, start + first * page_size, start + last * page_size, use))
            return false;
    }
    return true;
}

/* The file behind shared memory knows which of its pages exist. */
static bool copy_file_data(struct writer *writer, const struct mapping *mapping, const Elf64_Phdr *load,
                           int file)
{
    uint64_t limit = mapping->offset + load->p_filesz, bias = mapping->start - mapping->offset;
    for (off_t start, end = (off_t)mapping->offset; (start = lseek(file, end, SEEK_DATA)) >= 0;) {
        end = lseek(file, start, SEEK_HOLE);
        if ((uint64_t)start >= limit || end <= start)
            break;
        if (!copy_run(writer, load, bias + (uint64_t)start, bias + MIN((uint64_t)end, limit), PAGE_SHARED))
            return false;
    }
    return true;
}

static int open_shared_memory(const struct writer *writer, const struct mapping *mapping)
{
    g_autofree char *name = g_strdup_printf("map_files/%" PRIx64 "-%" PRIx64, mapping->start, mapping->end);
    return proc_open(writer->thread, name);
}

static bool copy_mapping(struct writer *writer, const struct mapping *mapping, const Elf64_Phdr *load)
{
    uint64_t end = load->p_vaddr + load->p_filesz;
    if ((mapping->has_file && !mapping->is_shared) || g_str_equal(mapping->name, "[vdso]"))
        return copy_run(writer, load, load->p_vaddr, end, PAGE_SHARED);
    /* fork copies no page tables for shared memory, so the page map may not show pages that hold data.  Only
     * a privileged user may open the file; others must read every page, which allocates the untouched. */
    if (mapping->is_shared && load->p_filesz > 0) {
        int file = open_shared_memory(writer, mapping);
        if (file >= 0) {
            bool copied = copy_file_data(writer, mapping, load, file);
            close(file);
            return copied;
        }
        if (load->p_filesz <= MAX_BLIND_SIZE)
            return copy_run(writer, load, load->p_vaddr, end, PAGE_SHARED);
    }
    for (uint64_t at = load->p_vaddr; mapping->is_touched && at < end; at += PAGES_A_LOOK * writer->page_size)
        if (!copy_used_pages(writer, load, at, MIN((end - at) / writer->page_size, PAGES_A_LOOK)))
            return false;
    return true;
}

/* The file is: ELF header, program headers, the section header that holds a big count, notes, memory. */
static bool write_headers(int descriptor, const Elf64_Phdr *table, size_t count)
{
    Elf64_Ehdr header = {
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_CORE,
        .e_machine = HOST_ELF_MACHINE,
        .e_version = EV_CURRENT,
        .e_phoff = sizeof header,
        .e_ehsize = sizeof header,
        .e_phentsize = sizeof *table,
        .e_phnum = (uint16_t)MIN(count, PN_XNUM),
    };
    if (count >= PN_XNUM) {
        Elf64_Shdr section = {.sh_size = 1, .sh_info = (uint32_t)count};
        header.e_shoff = sizeof header + count * sizeof *table;
        header.e_shentsize = sizeof section;
        header.e_shnum = 1;
        if (!write_at(descriptor, &section, sizeof section, header.e_shoff))
            return false;
    }
    return write_at(descriptor, &header, sizeof header, 0) &&
           write_at(descriptor, table, count * sizeof *table, sizeof header);
}

/* `table` has room for a program header for the notes, and one for each mapping. */
static bool write_core(struct writer *writer, const GArray *mappings, const GByteArray *notes,
                       Elf64_Phdr *table)
{
    size_t count = (size_t)mappings->len + 1;
    uint64_t offset = sizeof(Elf64_Ehdr) + count * sizeof *table + sizeof(Elf64_Shdr);
    table[0] = (Elf64_Phdr){.p_type = PT_NOTE, .p_offset = offset, .p_filesz = notes->len, .p_align = 4};
    offset += notes->len;
    offset += -offset % writer->page_size;
    for (size_t i = 1; i < count; i++) {
        const struct mapping *mapping = &g_array_index(mappings, struct mapping, i - 1);
        unsigned permissions = mapping->permissions;
        table[i] = (Elf64_Phdr){
            .p_type = PT_LOAD,
            .p_flags = (permissions & PERMIT_READ ? PF_R : 0U) | (permissions & PERMIT_WRITE ? PF_W : 0U) |
                       (permissions & PERMIT_EXECUTE ? PF_X : 0U),
            .p_offset = offset,
            .p_vaddr = mapping->start,
            .p_filesz = size_to_dump(writer, mapping),
            .p_memsz = mapping->end - mapping->start,
            .p_align = writer->page_size,
        };
        offset += table[i].p_filesz;
    }
    if (!write_headers(writer->output, table, count) ||
        !write_at(writer->output, notes->data, notes->len, table[0].p_offset))
        return false;
    for (size_t i = 1; i < count; i++)
        if (!copy_mapping(writer, &g_array_index(mappings, struct mapping, i - 1), &table[i]))
            return false;
    return ftruncate(writer->output, (off_t)offset) == 0;
}

bool core_write(const struct stopped_process *process, int descriptor, GError **error)
{
    pid_t thread = g_array_index(process->threads, pid_t, 0);
    g_autoptr(GArray) mappings = proc_mappings(thread, error);
    g_autoptr(GByteArray) notes = mappings ? core_make_notes(process, mappings, error) : NULL;
    if (!notes)
        return false;
    int memory = proc_open(thread, "mem");
    if (memory < 0)
        return fail_errno(error, "cannot read the memory of process %d", process->pid);
    Elf64_Phdr *table = g_new(Elf64_Phdr, (size_t)mappings->len + 1);
    struct writer *writer = g_new0(struct writer, 1);
    writer->memory = memory;
    writer->page_map = proc_open(thread, "pagemap");
    writer->thread = thread;
    writer->output = descriptor;
    writer->page_size = (uint64_t)getpagesize();
    writer->progress =
        progress_start("Copying the process", proc_status_number(thread, "VmRSS", DECIMAL) << 10);

    bool written = write_core(writer, mappings, notes, table) ||
                   fail_errno(error, "cannot write the core of process %d", process->pid);
    /* Had it been killed meanwhile, its memory would have passed for unreadable pages. */
    if (written && !proc_status_number(thread, "VmSize", DECIMAL))
        written = fail(error, "process %d was killed while it was being read", process->pid);
    progress_finish(&writer->progress);
    close(writer->memory);
    if (writer->page_map >= 0)
        close(writer->page_map);
    g_free(writer);
    g_free(table);
    return written;
}

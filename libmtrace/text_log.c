#include "libmtrace/text_log.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "libmcheck/rt/os/lock.h"
#include "libmcheck/rt/os/os.h"
#include "libmcheck/rt/os/os_shared_file.h"
#include "libmcheck/rt/text/text.h"
#include "libmcheck/rt/unwind/module.h"

/* Out of the way of programs that count on the lowest free number. */
enum { LOWEST_DESCRIPTOR = 200 };

static struct lock log_lock;
static __thread unsigned holds;
static int descriptor = -1;
static struct file_identity identity;

void text_log_hold(void)
{
    if (holds++ == 0)
        lock(&log_lock, RANK_REPORT);
}

void text_log_release(void)
{
    if (--holds == 0)
        unlock(&log_lock, RANK_REPORT);
}

bool text_log_is_open(void)
{
    return __atomic_load_n(&descriptor, __ATOMIC_RELAXED) >= 0;
}

static void set_descriptor(int number)
{
    __atomic_store_n(&descriptor, number, __ATOMIC_RELAXED);
}

/* The log may be a pipe, so it has to stay open; but the program may close it, and reuse its number. */
static bool still_ours(void)
{
    if (descriptor >= 0 && !os_is_same_file(descriptor, identity))
        set_descriptor(-1);
    return descriptor >= 0;
}

static void write_text(const char *text)
{
    os_write_all(descriptor, text, strlen(text));
}

void text_log_open(void)
{
    const char *path = os_environment("MALLOC_TRACE");
    text_log_hold();
    int opened =
        path && descriptor < 0 ? os_open(path, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND, DEFFILEMODE) : -1;
    if (opened >= 0) {
        int moved = os_duplicate(opened, LOWEST_DESCRIPTOR);
        if (moved >= 0)
            os_close(opened);
        set_descriptor(moved >= 0 ? moved : opened);
        identity = os_file_identity(descriptor);
        write_text("= Start\n");
    }
    text_log_release();
}

void text_log_close(void)
{
    text_log_hold();
    if (still_ours()) {
        write_text("= End\n");
        os_close(descriptor);
        set_descriptor(-1);
    }
    text_log_release();
}

/* Readers split a line at white space, so a path with any is left out. */
static bool is_one_word(const char *path)
{
    while ((unsigned char)*path > ' ')
        path++;
    return *path == '\0';
}

void text_log_line(char sign, uintptr_t return_address, const void *block, size_t size)
{
    static char buffer[4096];
    const struct loaded_module *module = module_find(return_address - 1);
    text_log_hold();
    if (still_ours()) {
        struct text line = TEXT_TO_DESCRIPTOR(buffer, descriptor);
        text_add(&line, "@ ");
        if (module && is_one_word(module_path(module)))
            text_format(&line, "%s:", module_path(module));
        text_format(&line, "[0x%lx] %c ", return_address - 1 - (module ? module->bias : 0), sign);
        if (block)
            text_format(&line, "0x%lx", (uintptr_t)block);
        else
            text_add(&line, "(nil)");
        if (sign != '-' && sign != '<')
            text_format(&line, " 0x%zx", size);
        text_add(&line, "\n");
        text_flush(&line);
    }
    text_log_release();
}

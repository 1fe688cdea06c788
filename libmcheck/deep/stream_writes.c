#include "libmcheck/deep/stream_writes.h"

#include "libmcheck/pages/root.h"
#include "libmcheck/rt/os/os.h"
#include "libmcheck/rt/unwind/symbol.h"

#include <sys/types.h>

enum { METHODS = 21 }; /* in glibc's struct _IO_jump_t, which is part of its ABI */

typedef ssize_t write_method(void *stream, const void *bytes, ssize_t length);

static write_method *libc_write;
static write_listener *listener;

static NOINLINE ssize_t write_stream(void *stream, const void *bytes, ssize_t length)
{
    struct caller caller = CALLER();
    listener(bytes, (size_t)length, "write", &caller);
    return libc_write(stream, bytes, length);
}

/* The page stays writable, since in some builds of glibc it was so before. */
static void replace_in(const char *table)
{
    write_method **methods = symbol_in_libc(table);
    for (size_t i = 0; methods && i < METHODS; i++)
        if (methods[i] == libc_write && os_protect((void *)align_down((uintptr_t)&methods[i], root.page_size),
                                                   root.page_size, PROT_READ | PROT_WRITE))
            methods[i] = write_stream;
}

void stream_writes_listen(write_listener *new_listener)
{
    listener = new_listener;
    libc_write = symbol_in_libc("_IO_file_write");
    if (!libc_write)
        return;
    replace_in("_IO_file_jumps");
    replace_in("_IO_wfile_jumps");
}

#include "libmcheck/report/journal_file.h"

#include "libmcheck/rt/os/os.h"
#include "libmcheck/rt/text/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

/* What other processes may append between our look at the journal's size and our write. */
#define SIZE_LIMIT_MARGIN (4 * MIB)

static char folder_path[PATH_MAX / 4];
static struct journal_reserve *reserve;
static bool runner_is_deaf;

static int open_in_folder(const char *name, int flags)
{
    char buffer[sizeof folder_path + sizeof "/" JOURNAL_RESERVE_FILE];
    struct text path = TEXT_IN(buffer);
    text_format(&path, "%s/%s", folder_path, name);
    return os_open(text_string(&path), flags, 0);
}

/* The reserve is mapped now, because the process may later change its root, run out of descriptors or
 * limit the size of its files.  It stays inaccessible until then, out of the way of wild writes. */
void journal_file_start(const char *folder)
{
    if (strlen(folder) >= sizeof folder_path)
        return;
    memcpy(folder_path, folder, strlen(folder) + 1);
    int descriptor = open_in_folder(JOURNAL_RESERVE_FILE, O_RDWR);
    if (descriptor < 0)
        return;
    long mapping = KERNEL(mmap, 0, sizeof *reserve, PROT_NONE, MAP_SHARED, descriptor, 0);
    reserve = kernel_failed(mapping) ? NULL : (struct journal_reserve *)mapping;
    os_close(descriptor);
}

const char *journal_file_folder(void)
{
    return folder_path;
}

/* A write past RLIMIT_FSIZE would kill the program with SIGXFSZ. */
static bool is_within_size_limit(int descriptor)
{
    struct rlimit limit;
    if (kernel_failed(KERNEL(prlimit64, 0, RLIMIT_FSIZE, 0, &limit)) || limit.rlim_cur == RLIM_INFINITY)
        return true;
    return (size_t)KERNEL(lseek, descriptor, 0, SEEK_END) < excess_over(limit.rlim_cur, SIZE_LIMIT_MARGIN);
}

/* Returns 0, or an errno value. */
static int append_to_journal(const struct journal_header *record)
{
    int descriptor = open_in_folder(JOURNAL_FILE, O_WRONLY | O_APPEND);
    if (descriptor < 0)
        return -descriptor;
    long written =
        is_within_size_limit(descriptor) ? KERNEL(write, descriptor, record, record->size) : -EFBIG;
    os_close(descriptor);
    return written < 0 ? (int)-written : written < record->size ? ENOSPC : 0;
}

static bool append_to_reserve(const struct journal_header *record)
{
    /* Relaxed, here and below: the count only hands out disjoint ranges.  Half is kept for findings. */
    if (record->type != JOURNAL_FINDING &&
        __atomic_load_n(&reserve->used, __ATOMIC_RELAXED) > sizeof reserve->records / 2)
        return false;
    uint64_t start = __atomic_fetch_add(&reserve->used, record->size, __ATOMIC_RELAXED);
    if (start > sizeof reserve->records - record->size)
        return false;
    memcpy(reserve->records + start, record, record->size);
    return true;
}

bool journal_file_append(const struct journal_header *record)
{
    int refusal = append_to_journal(record);
    if (refusal == 0 || !reserve || !os_protect(reserve, sizeof *reserve, PROT_READ | PROT_WRITE))
        return refusal == 0;
    if (append_to_reserve(record))
        return true;
    __atomic_store_n(&reserve->loss, refusal, __ATOMIC_RELAXED);
    return false;
}

void journal_file_ring(void)
{
    /* Open for reading too, so that no write can raise SIGPIPE. */
    int bell = runner_is_deaf ? -1 : open_in_folder(JOURNAL_BELL_FILE, O_RDWR | O_NONBLOCK);
    if (bell < 0)
        return;
    int unread = (int)KERNEL(write, bell, "", 1);
    for (unsigned naps = 0; unread > 0 && naps < NAPS_PER_SECOND; naps++) {
        os_nap();
        KERNEL(ioctl, bell, FIONREAD, &unread);
    }
    runner_is_deaf = unread > 0;
    os_close(bell);
}

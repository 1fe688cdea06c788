#include "libmcheck/report/journal_file.h"

#include "libmcheck/rt/os/os.h"
#include "libmcheck/rt/os/os_shared_file.h"
#include "libmcheck/rt/text/text.h"

#include <limits.h>
#include <string.h>

static char folder_path[PATH_MAX / 4];
static struct journal_reserve *reserve;
static bool runner_answers = true; /* until it has once kept us waiting too long */

typedef char file_path[sizeof folder_path + sizeof "/" JOURNAL_RESERVE_FILE];

static const char *path_of(const char *name, file_path *buffer)
{
    struct text path = TEXT_IN(*buffer);
    text_format(&path, "%s/%s", folder_path, name);
    return text_string(&path);
}

/* The reserve is mapped now, because the process may later change its root, run out of descriptors or
 * limit the size of its files.  It stays inaccessible until then, out of the way of wild writes. */
void journal_file_start(const char *folder)
{
    if (strlen(folder) >= sizeof folder_path)
        return;
    memcpy(folder_path, folder, strlen(folder) + 1);
    file_path path;
    reserve = os_map_shared(path_of(JOURNAL_RESERVE_FILE, &path), sizeof *reserve);
}

const char *journal_file_folder(void)
{
    return folder_path;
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
    file_path path;
    int refusal = os_append(path_of(JOURNAL_FILE, &path), record, record->size);
    if (refusal == 0 || !reserve || !os_protect(reserve, sizeof *reserve, PROT_READ | PROT_WRITE))
        return refusal == 0;
    if (append_to_reserve(record))
        return true;
    __atomic_store_n(&reserve->loss, (uint64_t)refusal, __ATOMIC_RELAXED);
    return false;
}

void journal_file_ring(void)
{
    file_path path;
    if (runner_answers)
        runner_answers = os_ring_fifo(path_of(JOURNAL_BELL_FILE, &path), NAPS_PER_SECOND);
}

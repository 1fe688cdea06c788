#include "cli/run/mailbox.h"

#include "cli/base/path.h"
#include "cli/base/temporary.h"
#include "libmcheck/format/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#define LIBRARY_LINK "lib"

enum { PASSABLE_MODE = 0711, WRITABLE_MODE = 0666, READ_SIZE = 2 * JOURNAL_RECORD_MAX };

static bool anyone_can_reach(const char *folder)
{
    g_autofree char *parent = g_path_get_dirname(folder);
    struct stat status;
    return stat(folder, &status) == 0 && status.st_mode & S_IXOTH &&
           (strcmp(parent, folder) == 0 || anyone_can_reach(parent));
}

static char *make_outer_folder(GError **error)
{
    g_autofree char *preferred = g_canonicalize_filename(g_get_tmp_dir(), NULL);
    bool suits = anyone_can_reach(preferred) && !strpbrk(preferred, " :'\"");
    const char *const places[] = {suits ? preferred : "/tmp", "/tmp", preferred};
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        g_autofree char *folder = g_build_filename(places[i], "heapward-XXXXXX", NULL);
        if (g_mkdtemp(folder)) {
            temporary_add(folder);
            return g_steal_pointer(&folder);
        }
    }
    fail_errno(error, "cannot make a folder in %s (set TMPDIR to another)", preferred);
    return NULL;
}

/* chmod, because the umask would narrow a mode given to mknod. */
static int make_file(const struct mailbox *mailbox, const char *name, mode_t type)
{
    g_autofree char *path = g_build_filename(mailbox->folder, name, NULL);
    if (mknod(path, type, 0) != 0 || chmod(path, WRITABLE_MODE) != 0)
        return -1;
    return open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
}

int mailbox_add_file(const struct mailbox *mailbox, const char *name)
{
    return make_file(mailbox, name, S_IFREG);
}

static bool make_files(struct mailbox *mailbox, const char *outer, bool with_bell)
{
    if (chmod(outer, PASSABLE_MODE) != 0 || mkdir(mailbox->folder, 0) != 0 ||
        chmod(mailbox->folder, PASSABLE_MODE) != 0)
        return false;
    mailbox->journal = make_file(mailbox, JOURNAL_FILE, S_IFREG);
    mailbox->reserve = make_file(mailbox, JOURNAL_RESERVE_FILE, S_IFREG);
    mailbox->bell = with_bell ? make_file(mailbox, JOURNAL_BELL_FILE, S_IFIFO) : -1;
    if (mailbox->journal < 0 || mailbox->reserve < 0)
        return false;
    /* On a full disk, a store into a hole would raise SIGBUS in the program. */
    errno = posix_fallocate(mailbox->reserve, 0, sizeof(struct journal_reserve));
    return errno == 0;
}

struct mailbox *mailbox_open(bool with_bell, GError **error)
{
    g_autofree char *outer = make_outer_folder(error);
    if (!outer)
        return NULL;
    g_autofree char *secret = g_uuid_string_random();
    struct mailbox *mailbox = g_new(struct mailbox, 1);
    *mailbox =
        (struct mailbox){g_build_filename(outer, secret, NULL), .bell = -1, .journal = -1, .reserve = -1};
    if (!make_files(mailbox, outer, with_bell)) {
        g_autofree char *place = g_path_get_dirname(outer);
        fail_errno(error, "cannot make the files that gather findings in %s (%s)", place,
                   errno == EFBIG ? "raise ulimit -f" : "set TMPDIR to another folder");
        mailbox_close(mailbox);
        return NULL;
    }
    return mailbox;
}

void mailbox_close(struct mailbox *mailbox)
{
    if (!mailbox)
        return;
    g_autofree char *outer = g_path_get_dirname(mailbox->folder);
    temporary_remove(outer);
    close(mailbox->journal);
    close(mailbox->reserve);
    close(mailbox->bell);
    g_free(mailbox->folder);
    g_free(mailbox);
}

char *mailbox_preloadable(const struct mailbox *mailbox, const char *library)
{
    g_autofree char *link = g_build_filename(mailbox->folder, LIBRARY_LINK, NULL);
    g_autofree char *folder = g_path_get_dirname(library);
    /* The whole folder, since preload_prepend looks at what lies beside the library. */
    if (!strpbrk(library, " :") || symlink(folder, link) != 0)
        return g_strdup(library);
    return g_build_filename(link, path_last_part(library), NULL);
}

void mailbox_read(struct mailbox *mailbox, struct ledger *ledger)
{
    g_autofree char *bytes = g_malloc(READ_SIZE);
    for (;;) {
        ssize_t size = pread(mailbox->journal, bytes, READ_SIZE, mailbox->done);
        size_t taken = size > 0 ? ledger_feed(ledger, bytes, (size_t)size) : 0;
        if (taken == 0)
            return;
        mailbox->done += (off_t)taken;
    }
}

void mailbox_drain(struct mailbox *mailbox, struct ledger *ledger)
{
    mailbox_read(mailbox, ledger);
    g_autofree struct journal_reserve *reserve = g_new0(struct journal_reserve, 1);
    /* A daemon that outlives us keeps its mapping of the reserve, and must find it full. */
    const uint64_t full = sizeof *reserve;
    if (pread(mailbox->reserve, reserve, sizeof *reserve, 0) != sizeof *reserve ||
        pwrite(mailbox->reserve, &full, sizeof full, 0) != sizeof full)
        ledger->damaged = true;
    ledger->loss = (int)reserve->loss;
    ledger_feed(ledger, reserve->records, MIN(reserve->used, sizeof reserve->records));

    /* Processes that started after the command had removed the folder could not report. */
    struct stat status;
    ledger->damaged |= fstat(mailbox->journal, &status) != 0 || status.st_nlink == 0;
}

size_t mailbox_waiting(const struct mailbox *mailbox)
{
    int count = 0;
    ioctl(mailbox->bell, FIONREAD, &count);
    return (size_t)count;
}

void mailbox_answer(const struct mailbox *mailbox, size_t waiting)
{
    for (char ring; waiting > 0 && read(mailbox->bell, &ring, sizeof ring) == sizeof ring;)
        waiting--;
}

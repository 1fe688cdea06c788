/* The temporary folder through which the processes of one run report (libmcheck/format/journal.h).  A process
 * may change its user, so anyone may write to the files; but only those who were given the path, which cannot
 * be listed or guessed, can reach them. */
#pragma once

#include "cli/base/error.h"
#include "cli/run/ledger.h"

typedef struct mailbox {
    char *folder;
    int bell; /* readable when a process waits for mailbox_answer; -1 if there is none */
    int journal;
    int reserve;
    off_t done; /* bytes of the journal that have been read */
} Mailbox;

struct mailbox *mailbox_open(bool with_bell, GError **error);

/* Removes the folder.  From then on, processes print their reports themselves. */
void mailbox_close(struct mailbox *mailbox);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Mailbox, mailbox_close)

/* Makes one more file that every process may write.  Returns its descriptor, or -1 with errno set. */
int mailbox_add_file(const struct mailbox *mailbox, const char *name);

/* A path to `library` that LD_PRELOAD can hold, for g_free: its own, or else a link in the folder. */
char *mailbox_preloadable(const struct mailbox *mailbox, const char *library);

/* Feeds the ledger what was appended since the last call. */
void mailbox_read(struct mailbox *mailbox, struct ledger *ledger);

/* The last read, which takes in the reserve too. */
void mailbox_drain(struct mailbox *mailbox, struct ledger *ledger);

/* How many processes have rung the bell and are waiting; and lets that many go on. */
size_t mailbox_waiting(const struct mailbox *mailbox);
void mailbox_answer(const struct mailbox *mailbox, size_t waiting);

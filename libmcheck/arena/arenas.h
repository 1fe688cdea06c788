/* The table of arenas: which one a thread uses, and which are corrupt.  An arena is never destroyed, so the
 * table can be read without its lock. */
#pragma once

#include "libmcheck/arena/arena.h"
#include "libmcheck/pages/root.h"

void arenas_start(void);

/* NULL if there is none.  Acquire: pairs with the release that adds an arena. */
static inline struct arena *arenas_by_id(unsigned id)
{
    return (struct arena *)__atomic_load_n(&root.arenas[id], __ATOMIC_ACQUIRE);
}

/* In order of id; the pool's arena and the fallback arena come last, once they are in use. */
struct arena *arenas_first(void);
struct arena *arenas_next(const struct arena *arena);

/* Not counting those two. */
unsigned arenas_count(void);

/* Picks an arena for one more thread: a healthy one that has none, else a new one, else the least crowded.
 * When all are corrupt and no more may be made, it is the fallback arena. */
struct arena *arenas_attach(void);
void arenas_detach(struct arena *arena);

/* The arena whose heaps are small mappings, each of which can be marked corrupt alone.  It takes no lock. */
struct arena *arenas_fallback(void);

/* The arena that holds the guarded blocks of every thread.  They share no page, so it is never corrupt. */
struct arena *arenas_pool(void);

/* Some arena that is not corrupt, for a thread that cannot attach. */
struct arena *arenas_any_healthy(void);

/* The one arena that all memory contexts share, or the one that has replaced it. */
struct arena *arenas_for_contexts(void);

/* Takes the table's lock and every arena's, for fork or to see the whole heap still. */
void arenas_lock_all(void);
void arenas_unlock_all(void);

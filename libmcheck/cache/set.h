/* A set: a magazine for each size class, with the other caches that one thread at a time may use.  A busy
 * thread owns a set, and the rest share their CPU's.  The more owners there are, the less each may cache, so
 * cached memory has a bound for each CPU, however many threads there are. */
#pragma once

#include "libmcheck/cache/magazine.h"
#include "libmcheck/cache/quarantine.h"
#include "libmcheck/cache/site.h"

struct set {
    struct magazine magazines[CLASSES];
    struct quarantine_batch batch;
    struct set *next;     /* among all sets */
    struct thread *owner; /* or NULL; under the threads' lock, as are the next three */
    bool challenged;      /* its owner's gate was closed at the end of the last period */
    bool is_resident;     /* it has had an owner since it was last purged */
    uint8_t halvings;     /* of what its magazines may hold */
    bool shared;
    struct lock lock;      /* of a shared set */
    uint32_t changes_seen; /* see set_refresh */
    struct site_cache sites __attribute__((aligned(CACHE_LINE)));
    struct cached_slot slots[];
};

/* Makes the first shared set, which exists even when no memory can be had. */
void sets_start(void);

/* Sets are never destroyed, so the list can be read without a lock. */
struct set *sets_first(void);

/* These four are called under the threads' lock.  The first returns NULL if there may be no more owners, or
 * if one more would make all the sets smaller and not `may_crowd`. */
struct set *sets_give_one_to(struct thread *owner, bool may_crowd);
void set_take_from_owner(struct set *set, struct call *call);

/* Sizes an owned set for the present number of owners.  The magazines of big slots may close. */
void set_fit_to_crowd(struct set *set, struct call *call);

/* Gives back the pages of the sets that have no owner. */
void sets_purge_spare(void);

/* Locks and returns the shared set of this CPU, or another if that one is taken. */
struct set *sets_lock_shared(void);

static inline void set_unlock(struct set *set)
{
    unlock(&set->lock, RANK_SET);
}

/* For fork. */
void sets_lock_all(void);
void sets_unlock_all(void);

/* The rest are for the set's owner, or the holder of its lock.  This returns every slot to its arena. */

void set_drain(struct set *set, struct call *call);

/* Once a period: drains the magazines that have not been used since the last time. */
void set_end_period(struct set *set, struct call *call);

/* Forgets the slots, in a forked child, of an owner that was in the middle of using them. */
void set_abandon(struct set *set);

/* Empties the set if what it has cached may have gone stale: a module has been unloaded, whose return
 * addresses may now be another's, or sets_expire has been called. */
void set_refresh(struct set *set, struct call *call);
void sets_expire(void);

/* Adds up the slots in it.  Any thread may ask, and gets numbers that were lately true. */
void set_count(const struct set *set, size_t *slots, size_t *bytes);

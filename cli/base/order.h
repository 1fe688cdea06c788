/* A three-way comparison that cannot overflow, for sorting. */
#pragma once

/* -1, 0 or 1, as `a` is below, at or above `b`; so COMPARE(b, a) puts the largest first. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* The search for accesses just outside a block: one run with a guard page before every block, and one with a
 * guard page against its last byte.
 *
 * The second leaves a block of an odd size at an odd address, which a correct program need not stand.  So
 * nothing from that run is a finding.  What it suspects is watched in another, in which every block is
 * aligned. */
#pragma once

#include "cli/run/deep/study.h"

void bounds_search(struct study *study);

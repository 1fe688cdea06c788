/* A block, as the public header describes one. */
#pragma once

#include "libmcheck/format/finding.h"
#include "libmcheck/include/heapward/mcheck.h"

/* It takes no lock. */
struct mcheck_block block_facts(const struct block_record *record);

/* Huge pages for mapped blocks.  They save nearly every page fault of a block that is filled, but would make
 * all of a sparse one resident.  So a mapping gets them only when it grows, and the program was seen to fill
 * it.  That is told from a few samples of its bytes, since a sandbox may not allow mincore. */
#pragma once

#include "libmcheck/arena/span.h"

/* For a mapping that is being used again, and may be filled with anything, zeros included. */
void huge_blocks_mark_samples(struct span *span, size_t old_length);

/* For a claimed block: whether the program has filled it.  The answer is kept in the span's flags. */
void huge_blocks_judge(struct span *span);

/* After a mapping has been resized from `old_length`; `whole` includes its margins. */
void huge_blocks_advise(struct span *span, size_t old_length, void *whole, size_t whole_length);

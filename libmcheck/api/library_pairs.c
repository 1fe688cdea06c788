#include "libmcheck/api/library_pairs.h"

#include "libmcheck/api/entry.h"
#include "libmcheck/arena/damage.h"
#include "libmcheck/process/mismatch.h"
#include "libmcheck/rt/unwind/stack.h"

const void *replacing_library;

static void set_family(const struct block *block, enum family family)
{
    block_swap_word(block, word_make(SLOT_LIVE, family, word_slack(block->word), word_site(block->word)));
}

void *library_pair_begin(void *pointer, size_t size, enum family family)
{
    /* A block of another size has the library's own data in it, or is a pool. */
    struct block block;
    if (settings.check_family && pointer && block_find(pointer, false, &block) && block.size == size)
        set_family(&block, family);
    return pointer;
}

/* Whether the library made the block with this stack.  If its new reached malloc by a tail call, it has left
 * no frame, and the first is ours. */
static bool came_through_library(uint32_t stack)
{
    enum { FRAMES_SEARCHED = 8 };
    struct stack_frame frames[FRAMES_SEARCHED];
    unsigned count = stack_frames(stack, frames, FRAMES_SEARCHED);
    const struct loaded_module *library = module_find((uintptr_t)replacing_library);
    for (unsigned i = 0; i < count; i++)
        if (frames[i].module == library)
            return true;
    return count == 0 || frames[0].module == module_find((uintptr_t)came_through_library);
}

bool library_pair_end(void *pointer, size_t size, enum family family, uintptr_t return_address)
{
    struct block block;
    if (!settings.check_family || !pointer || !block_find(pointer, false, &block))
        return true;
    struct finding finding = {.kind = FINDING_FAMILY_MISMATCH,
                              .moment = MOMENT_FREE,
                              .given_family = (uint8_t)family,
                              .block = damage_record_of(&block)};
    bool pairs =
        finding.block.family == family
            ? !settings.check_size || size == SIZE_NOT_GIVEN || size == block.size
            : finding.block.family == FAMILY_MALLOC && came_through_library(finding.block.allocated_at);
    if (!pairs && !(finding.block.family == FAMILY_MALLOC && mismatch_is_false(&finding, return_address)))
        return false;
    set_family(&block, FAMILY_MALLOC);
    return true;
}

#include "libmcheck/interpose/bounds.h"

#include "libmcheck/arena/damage.h"
#include "libmcheck/pages/root.h"
#include "libmcheck/report/report.h"

#include <string.h>

const char *bounds_find_guard(const void *start, size_t length, size_t room)
{
    enum { REACH_IN_PAGES = 3 }; /* the block's last page, one that its red zone may take, and the guard */
    size_t offset = room == SIZE_MAX ? 0 : room, page_size = os_page_size();
    for (unsigned i = 0; i < REACH_IN_PAGES && offset < length; i++) {
        uintptr_t page = align_down((uintptr_t)start + offset, page_size);
        if (!address_is_readable(page))
            return (const char *)start + offset;
        offset = page + page_size - (uintptr_t)start;
    }
    return NULL;
}

bool bounds_lift_guard(const void *address, struct finding *finding)
{
    struct call call;
    if (!root.page_size || !call_enter(&call, (struct caller){0}, MOMENT_STRING_CALL))
        return false;
    bool ours = call.may_lock && access_explain_fault(&call, address);
    if (ours) {
        *finding = call.finding;
        access_lift(address, ACCESS_UNKNOWN);
    }
    call_leave(&call);
    return ours;
}

void bounds_report_finding(struct string_call *call, struct finding *finding)
{
    /* A fortified function goes by the name that is in the program's source. */
    const char *name = call->function;
    size_t length = strlen(name);
    if (length > strlen("___chk") && memcmp(name + length - strlen("_chk"), "_chk", strlen("_chk")) == 0) {
        name += strlen("__");
        length -= strlen("___chk");
    }
    memcpy(finding->function, name, min_size(length, sizeof finding->function - 1));
    call->settled = true;
    report_finding(finding, &(struct witness){.caller = call->caller});
}

/* A read that runs over bytes which were written past the block's end only follows that write, as when a
 * string's terminator did not fit.  The write is the bug. */
static void prefer_earlier_write(struct call *call, struct finding *read)
{
    struct block block;
    if (read->kind == FINDING_OVERFLOW && block_find((void *)read->block.address, false, &block) &&
        !block_canaries_hold(&block) &&
        damage_examine(call, block.span, block.index, block.word, call->moment) &&
        call->finding.kind == FINDING_OVERFLOW && call->finding.block.address == read->block.address &&
        !(call->finding.flags & FINDING_NEIGHBOUR_SUSPECT))
        *read = call->finding;
}

static bool explain(const void *start, enum access access, struct finding *finding)
{
    struct call call;
    if (!call_enter(&call, (struct caller){0}, MOMENT_STRING_CALL))
        return false;
    bool explained = access_explain(&call, start);
    if (explained)
        *finding = call.finding;
    if (explained && access == ACCESS_READ)
        prefer_earlier_write(&call, finding);
    call_leave(&call);
    return explained;
}

/* Otherwise the same bug would be reported again as a fault, or would make the call fail with EFAULT. */
static void lift_guards(const char *guard, size_t length)
{
    struct finding unwanted;
    size_t page_size = os_page_size(), offset = 0;
    for (; offset < length; offset += page_size - ((uintptr_t)guard + offset) % page_size)
        if (address_is_readable(align_down((uintptr_t)guard + offset, page_size)) ||
            !bounds_lift_guard(guard + offset, &unwanted))
            return;
}

COLD void bounds_report(struct string_call *call, const void *start, size_t length, size_t room,
                        enum access access)
{
    struct finding finding;
    const char *guard = bounds_find_guard(start, length, room);
    if (room == SIZE_MAX ? guard != start || !guard || !bounds_lift_guard(start, &finding)
                         : (call->guards_only && !guard) || !explain(start, access, &finding))
        return;
    if (finding.flags & FINDING_AT_ACCESS) {
        finding.address += room == SIZE_MAX ? 0 : room; /* the first byte that is out of bounds */
        finding.length = length;
        finding.access = (uint8_t)access;
    }
    bounds_report_finding(call, &finding);
    if (guard)
        lift_guards(guard, length - (size_t)(guard - (const char *)start));
}

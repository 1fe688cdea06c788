#include "libmcheck/interpose/bounds.h"

#include "libmcheck/report/report.h"

#include <string.h>

COLD void bounds_report(const struct string_call *string_call, const void *start, size_t length, size_t room,
                        enum access access)
{
    struct call call;
    if (!call_enter(&call, string_call->caller, MOMENT_STRING_CALL))
        return;
    if (access_explain(&call, start)) {
        struct finding *finding = &call.finding;
        finding->address += room; /* the first byte that is out of bounds */
        finding->length = length;
        finding->access = (uint8_t)access;
        memcpy(finding->function, string_call->function, strlen(string_call->function));
    }
    call_finish(&call);
}

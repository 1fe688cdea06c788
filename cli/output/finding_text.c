#include "cli/output/finding_text.h"

#include "cli/output/stack_text.h"
#include "cli/output/terminal.h"

#include <inttypes.h>

void print_finding(FILE *out, const struct resolved_finding *finding)
{
    print_line(out, "ERROR: %s on address 0x%" PRIx64, resolved_finding_kind(finding),
               finding->facts.address);
    print_stack_with_source(out, resolved_finding_main_stack(finding));
    for (unsigned i = 0; i < finding->notes->len; i++)
        print_line(out, "%s", (const char *)finding->notes->pdata[i]);
}

void print_findings(FILE *out, const GPtrArray *findings)
{
    for (unsigned i = 0; i < findings->len; i++) {
        print_finding(out, findings->pdata[i]);
        fputc('\n', out);
    }
}

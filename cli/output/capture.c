#include "cli/output/capture.h"

#include "cli/base/exhaustion.h"

FILE *capture_start(struct capture *capture)
{
    capture->out = open_memstream(&capture->text, &capture->size);
    if (!capture->out)
        out_of_memory();
    return capture->out;
}

char *capture_finish(struct capture *capture)
{
    if (fclose(capture->out) != 0)
        out_of_memory();
    return capture->text;
}

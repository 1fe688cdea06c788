/* An input as a program: a choice of machine and options, and then steps.  Most steps are the model's; the
 * others change threads, pass time, or make system calls fail. */
#pragma once

#include "fuzz/model/model.h"
#include "libmcheck/report/report.h"

/* A harness's own part in the program. */
struct program_hooks {
    finding_handler *on_finding;
    void (*verify)(void);
    void (*own_step)(struct actor *actor);
};

/* Runs the program on a fresh heap, and then frees all that it left. */
void program_run(const uint8_t *data, size_t size, const struct program_hooks *hooks);

/* Excuses the failure of any request while `excused` holds. */
void program_excuse_failures(bool excused);

/* Signal masks.  The kernel kills a thread that faults with SIGSEGV blocked, so a guard page would end a
 * worker that blocks every signal, with no report.  A mask that holds both SIGSEGV and SIGBUS therefore
 * reaches the kernel without SIGSEGV.  A blocked SIGBUS then records that the program blocked both, and
 * unlike a variable of ours it follows the mask into new threads and handlers, and through longjmp. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <ucontext.h>

/* From the program's mask to the kernel's, and back. */
void masks_hide_fault(sigset_t *mask);
void masks_show_fault(sigset_t *mask);

/* For a SIGSEGV that was sent to the process: if the interrupted thread believes it blocked, makes that true,
 * sends it again and returns true. */
bool masks_defer_fault(const siginfo_t *info, ucontext_t *context);

/* SIGSEGV.  A fault on a page that we protected must reach us even if the program has a handler of its own,
 * and any other must reach the program as if we were not there.  So the kernel always has our handler, and
 * the action that the program set is kept here and shown back to it. */
#pragma once

#include <signal.h>

void faults_start(void);

/* sigaction, for any signal. */
int faults_sigaction(int number, const struct sigaction *action, struct sigaction *previous);

/* From now on, a signal that ends the process is told to the runner: a parent may hide how it died. */
void faults_journal_crashes(void);

void faults_lock(void);
void faults_unlock(void);

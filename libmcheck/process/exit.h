/* The end of the process: the last checks, and what the findings do to its status. */
#pragma once

void exit_checks_register(void);

/* For _exit, which may be called from anywhere, and so checks nothing. */
int exit_status_for(int status);

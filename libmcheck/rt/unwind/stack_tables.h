/* The one record that leads to every stack and module.  module.c fills in one half, and depot.c the other. */
#pragma once

#include "libmcheck/rt/base.h"
#include "libmcheck/rt/unwind/stack_layout.h"

extern HIDDEN struct stack_depot stack_depot;

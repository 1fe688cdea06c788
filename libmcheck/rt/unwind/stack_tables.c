#include "libmcheck/rt/unwind/stack_tables.h"

struct stack_depot stack_depot;

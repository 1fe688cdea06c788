/* Folded stacks, as flamegraph.pl and speedscope read them: "outer;inner VALUE", a line for each stack. */
#pragma once

#include "cli/analysis/call_tree.h"

#include <stdio.h>

void folded_write(FILE *out, const struct call_tree *tree, unsigned measure);

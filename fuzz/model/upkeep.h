/* The model's steps that concern the whole heap, and no one block. */
#pragma once

#include "fuzz/model/model.h"

void upkeep_tune(struct actor *actor);
void upkeep_trim(struct actor *actor);
void upkeep_ask_for_totals(struct actor *actor);
void upkeep_verify(struct actor *actor);

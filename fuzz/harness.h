/* What each harness defines, under the name that every fuzzer knows.  It returns 0, or aborts. */
#pragma once

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

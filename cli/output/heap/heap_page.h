/* A heap as a page: the verdict and findings, where the memory went, and what holds it. */
#pragma once

#include "cli/analysis/overview.h"
#include "cli/output/page/page.h"

/* Bytes of the heap can be secrets, and appear only `with_contents`. */
void heap_page_write(struct page *page, const struct overview *overview, bool with_contents);

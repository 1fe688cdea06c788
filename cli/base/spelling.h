/* Suggestions for a mistyped word. */
#pragma once

/* The one of `words` (NULL-terminated) that `typed` most likely meant, or NULL if none is close. */
const char *nearest_word(const char *typed, const char *const *words);

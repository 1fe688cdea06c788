#include "cli/base/spelling.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

enum { LONGEST_WORD = 40, MOST_TYPOS = 2, SHORTEST_PREFIX = 3 };

/* Insertions, deletions, substitutions and swaps of neighbours each count one. */
static size_t count_typos(const char *a, const char *b)
{
    size_t a_length = strnlen(a, LONGEST_WORD), b_length = strnlen(b, LONGEST_WORD);
    size_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1];
    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            size_t best = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
            best = MIN(best, cost[i - 1][j - 1] + (g_ascii_tolower(a[i - 1]) != b[j - 1]));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    }
    return cost[a_length][b_length];
}

const char *nearest_word(const char *typed, const char *const *words)
{
    const char *nearest = NULL;
    size_t fewest = MIN(MOST_TYPOS, strlen(typed) / 2) + 1;
    for (; *words; words++) {
        bool abbreviates = strlen(typed) >= SHORTEST_PREFIX && g_str_has_prefix(*words, typed);
        size_t typos = abbreviates ? 1 : count_typos(typed, *words);
        if (typos < fewest) {
            fewest = typos;
            nearest = *words;
        }
    }
    return nearest;
}

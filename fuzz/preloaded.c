/* A program to fuzz under AFL_PRELOAD, as docs/fuzzing.md describes.  It splits its input into fields, and a
 * quoted field's copy is one byte too short.  With -DFIXED it is not, and with -DPERSISTENT it loops.
 * -DPASSES=N repeats the work on each input, to stand for a program that allocates more. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifndef FIXED
#define FIXED 0
#endif
#ifndef PASSES
#define PASSES 1
#endif

/* NULL unless libmcheck is loaded. */
__attribute__((weak)) size_t mcheck_verify_heap(void);

enum { LONGEST_INPUT = 512, MOST_FIELDS = 32, LONGEST_FIELD = 20, INPUTS_PER_PROCESS = 1000 };

static char *copy_field(const char *start, size_t length)
{
    char *copy = malloc(start[0] == '"' && !FIXED ? length : length + 1);
    memcpy(copy, start, length);
    copy[length] = '\0';
    return copy;
}

static void parse(const char *line)
{
    char *volatile fields[MOST_FIELDS];
    size_t count = 0;
    while (*line && count < MOST_FIELDS) {
        size_t length = strcspn(line, ",");
        fields[count++] = copy_field(line, length < LONGEST_FIELD ? length : LONGEST_FIELD);
        line += length + (line[length] == ',');
    }
    while (count > 0)
        free(fields[--count]);
}

static void run_one_input(void)
{
    char line[LONGEST_INPUT + 1] = {0};
    if (read(STDIN_FILENO, line, LONGEST_INPUT) > 0)
        for (int pass = 0; pass < PASSES; pass++)
            parse(line);
}

int main(void)
{
#ifdef PERSISTENT
    while (__AFL_LOOP(INPUTS_PER_PROCESS)) {
        run_one_input();
        if (mcheck_verify_heap && mcheck_verify_heap() > 0)
            abort();
    }
#else
    run_one_input();
#endif
    return 0;
}

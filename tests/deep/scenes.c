/* Small programs for --deep, with and without bugs.  The argument names one. */
/* NOLINTBEGIN(clang-analyzer-*, bugprone-signed-char-misuse): the bugs are meant */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static volatile long sink;
static void *volatile kept;

/* Hides from the compiler what is known of a block. */
static void *hidden(void *block)
{
    kept = block;
    return kept;
}

APART static void one_int_past(void)
{
    int *items = hidden(calloc(9, sizeof *items));
    for (int i = 0; i <= 9; i++)
        sink += items[i]; /* line: one_int_past */
    free(items);
}

static void straddle(void)
{
    char *bytes = hidden(calloc(1, 9));
    sink = *(volatile int *)(bytes + 7); /* line: straddle */
    free(bytes);
}

static void one_byte_before(void)
{
    char *text = hidden(strdup(""));
    sink = text[strlen(text) - 1]; /* line: one_byte_before */
    free(text);
}

static void write_past(void)
{
    volatile char *text = hidden(malloc(5));
    text[5] = 0; /* line: write_past */
    free((void *)text);
}

static void crowded(void)
{
    for (int i = 0; i < 2000; i++)
        hidden(malloc(32));
    one_int_past();
}

static void vector_and_tail(void)
{
    typedef float vector __attribute__((vector_size(16)));
    struct record {
        volatile vector place;
        char name[];
    } *record = hidden(malloc(sizeof *record + 3));
    record->place = (vector){1, 2, 3, 4};
    if ((uintptr_t)record % sizeof(vector) != 0) /* for processors that do not mind */
        abort();
    free(record);
}

/* The low bit marks a pair, so a string at an odd address is read as one, far past its end. */
static void misread_tag(void)
{
    uintptr_t value = (uintptr_t)hidden(strdup("ab"));
    sink = value & 1 ? ((volatile int *)(value - 1))[1] : *(char *)value;
    free((void *)value);
}

static void whole_words(void)
{
    volatile uint64_t *words = hidden(calloc(1, 13));
    sink = (long)(words[0] + (words[1] & 0xff));
    free((void *)words);
}

static void tags_then_bug(void)
{
    misread_tag();
    vector_and_tail();
    one_int_past();
}

struct account {
    long number;
    struct {
        int monthly, daily;
    } limits;
    int flags;
};

APART static struct account *new_account(void)
{
    struct account *account = malloc(sizeof *account); /* line: new_account */
    account->number = 1;
    account->limits.monthly = account->flags = 0;
    return hidden(account);
}

APART static void unset_member(void)
{
    struct account *account = new_account();
    sink = account->number + account->limits.monthly + account->flags;
    puts(account->limits.daily ? "a limit" : "no limit"); /* line: unset_member */
    free(account);
}

APART static void unset_flag(void)
{
    unsigned char *flags = hidden(malloc(1));
    if (*flags == 1) /* line: unset_flag */
        free(hidden(malloc(100)));
    free(flags);
}

static void two_bugs(void)
{
    unset_member();
    unset_flag();
}

static void unset_pointer(void)
{
    long **link = hidden(malloc(sizeof *link));
    long *next = *link; /* line: unset_pointer */
    sink = next ? *next : 0;
}

static void one_of_many(void)
{
    for (int i = 0; i < 20; i++) {
        long *pair = hidden(malloc(2 * sizeof *pair));
        pair[0] = i;
        if (i != 13)
            pair[1] = i;
        pair = hidden(realloc(pair, 100));
        printf("%d\n", pair[1] < 0); /* line: one_of_many */
        free(pair);
    }
}

static void sent(void)
{
    char *reply = hidden(malloc(64));
    memset(reply, 'r', 24);
    write(open("/dev/null", O_WRONLY), reply, 64); /* line: sent */
    free(reply);
}

static void short_read(void)
{
    int ends[2];
    char *header = hidden(malloc(16));
    if (pipe(ends) != 0 || write(ends[1], "abc", 3) != 3 || read(ends[0], header, 16) < 0)
        exit(1);
    printf("%d\n", header[2] + header[5]); /* line: short_read */
    free(header);
}

/* Sending a part of its page ends the watch of a byte. */
static void unwatchable(void)
{
    char *bytes = hidden(malloc(128));
    bytes[0] = '\n';
    write(STDOUT_FILENO, bytes, 1);
    printf("%d\n", bytes[100]);
    free(bytes);
}

static void *work(void *unused)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    unset_member();
    return unused;
}

static void in_thread(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, work, NULL);
    pthread_join(thread, NULL);
}

static void print_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    printf("at %ld.%09ld in %d: ", (long)now.tv_sec, now.tv_nsec, getpid());
}

static void clock_and_unset(void)
{
    print_clock();
    unset_member();
}

static void padding(void)
{
    struct row {
        char kind;
        long value;
        char spare[40];
    } *first = hidden(malloc(sizeof *first)), *second = hidden(malloc(sizeof *second));
    first->kind = 'a';
    first->value = 7;
    memcpy(second, first, sizeof *first);
    printf("%c %ld\n", second->kind, second->value);
    free(first);
    free(second);
}

static void unsteady(void)
{
    uint16_t chance = 0;
    getrandom(&chance, sizeof chance, 0);
    print_clock();
    free(hidden(malloc(chance)));
    padding();
}

/* In step with any search that takes turns between two fills. */
static void alternating(void)
{
    int file = open("runs", O_WRONLY | O_CREAT | O_APPEND, 0600);
    write(file, "x", 1);
    puts(lseek(file, 0, SEEK_END) % 2 ? "odd" : "even");
    padding();
}

#define SCENE(name) \
    {               \
#name, name \
    }

int main(int count, char **words)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {
        SCENE(one_int_past),    SCENE(straddle),    SCENE(one_byte_before),
        SCENE(write_past),      SCENE(crowded),     SCENE(vector_and_tail),
        SCENE(misread_tag),     SCENE(whole_words), SCENE(tags_then_bug),
        SCENE(unset_member),    SCENE(unset_flag),  SCENE(two_bugs),
        SCENE(unset_pointer),   SCENE(one_of_many), SCENE(sent),
        SCENE(short_read),      SCENE(unwatchable), SCENE(in_thread),
        SCENE(clock_and_unset), SCENE(padding),     SCENE(unsteady),
        SCENE(alternating),
    };
    for (size_t i = 0; count == 2 && i < sizeof scenes / sizeof *scenes; i++) {
        if (strcmp(words[1], scenes[i].name) == 0) {
            scenes[i].play();
            return 0;
        }
    }
    return 2;
}
/* NOLINTEND(clang-analyzer-*, bugprone-signed-char-misuse) */

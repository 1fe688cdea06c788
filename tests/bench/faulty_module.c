/* A Redis module with one command, FAULTY.ECHO, which overruns its buffer on one call in a thousand once
 * FAULTY.BREAK has been called.  The declarations are the few that it needs of Redis's module interface. */
#include <string.h>

enum { BUFFER_SIZE = 48, OVERRUN = 40, API_VERSION = 1 };
typedef int command(void *context, void **words, int count);

static void *(*allocate)(size_t size);
static void (*release)(void *block);
static int (*reply)(void *context, const char *text, size_t length);
static int is_broken;

static int echo(void *context, void **words, int count)
{
    static unsigned calls;
    volatile char *buffer = allocate(BUFFER_SIZE);
    size_t length = is_broken && ++calls % 1000 == 0 ? BUFFER_SIZE + OVERRUN : BUFFER_SIZE;
    for (size_t i = 0; i < length; i++)
        buffer[i] = 'X'; /* the overrun */
    reply(context, (const char *)buffer, BUFFER_SIZE);
    release((void *)buffer);
    return 0;
}

static int start_breaking(void *context, void **words, int count)
{
    is_broken = 1;
    return reply(context, "", 0);
}

int RedisModule_OnLoad(void *context, void **words, int count)
{
    int (*find)(const char *name, void *function) = *(void **)context;
    void (*describe)(void *context, const char *name, int version, int api_version);
    int (*add)(void *context, const char *name, command *function, const char *flags, int, int, int);
    if (find("RedisModule_Alloc", &allocate) || find("RedisModule_Free", &release) ||
        find("RedisModule_ReplyWithStringBuffer", &reply) ||
        find("RedisModule_SetModuleAttribs", &describe) || find("RedisModule_CreateCommand", &add))
        return 1;
    describe(context, "faulty", 1, API_VERSION);
    return add(context, "faulty.echo", echo, "", 0, 0, 0) ||
           add(context, "faulty.break", start_breaking, "", 0, 0, 0);
}

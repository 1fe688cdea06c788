#include "cli/run/deep/conduct.h"

#include "cli/base/shell.h"

#include <inttypes.h>
#include <string.h>

struct conduct {
    GPtrArray *actors;
    GHashTable *by_key;
};

/* From the most telling. */
enum trait { TRAIT_ENDING, TRAIT_OUTPUT, TRAIT_ALLOCATIONS, TRAITS };
static const char *const trait_names[] = {"ending", "output", "allocations"};

static enum trait trait_of(const struct actor *actor, enum aspect aspect)
{
    if (aspect == ASPECT_ENDING || actor->kind == ACTOR_WHOLE_RUN)
        return TRAIT_ENDING;
    return aspect < ASPECT_ALLOCATIONS ? TRAIT_OUTPUT : TRAIT_ALLOCATIONS;
}

static struct actor *enter(struct conduct *conduct, enum actor_kind kind, const char *key, const char *name)
{
    key = g_intern_string(key);
    struct actor *actor = g_hash_table_lookup(conduct->by_key, key);
    if (!actor) {
        actor = g_new(struct actor, 1);
        *actor = (struct actor){kind, key, .name = g_intern_string(name)};
        g_ptr_array_add(conduct->actors, actor);
        g_hash_table_insert(conduct->by_key, (void *)key, actor);
    }
    return actor;
}

struct conduct *conduct_new(int status, unsigned findings)
{
    struct conduct *conduct = g_new(struct conduct, 1);
    *conduct = (struct conduct){g_ptr_array_new_with_free_func(g_free), g_hash_table_new(NULL, NULL)};
    struct actor *run = enter(conduct, ACTOR_WHOLE_RUN, "run", "the command");
    run->aspects[RUN_STATUS] = (uint64_t)status;
    run->aspects[RUN_FINDINGS] = findings;
    return conduct;
}

void conduct_free(struct conduct *conduct)
{
    if (!conduct)
        return;
    g_ptr_array_unref(conduct->actors);
    g_hash_table_unref(conduct->by_key);
    g_free(conduct);
}

void conduct_add(struct conduct *conduct, const struct observation *observation)
{
    g_autofree char *program = g_strndup(observation->program, sizeof observation->program);
    g_autofree char *quoted = shell_quote(program);
    g_autofree char *command =
        shell_join_packed(observation->command, MIN(observation->command_size, sizeof observation->command));
    g_autofree char *key = g_strdup_printf("%" PRIx64 " %s", observation->command_hash, program);
    struct actor *of_command = enter(conduct, ACTOR_COMMAND, key, command);
    struct actor *of_program = enter(conduct, ACTOR_PROGRAM, strchr(key, ' '), quoted);
    for (size_t i = 0; i < ASPECTS; i++) {
        of_command->aspects[i] += observation->aspects[i];
        of_program->aspects[i] += observation->aspects[i];
    }
}

/* One that did not run has done nothing. */
static const uint64_t *aspects_in(const struct conduct *conduct, const struct actor *actor)
{
    static const uint64_t nothing[ASPECTS];
    const struct actor *same = g_hash_table_lookup(conduct->by_key, actor->key);
    return same ? same->aspects : nothing;
}

void conduct_learn(struct conduct *conduct, const struct conduct *twin)
{
    for (unsigned i = 0; i < conduct->actors->len; i++) {
        struct actor *actor = conduct->actors->pdata[i];
        const uint64_t *aspects = aspects_in(twin, actor);
        for (size_t aspect = 0; aspect < ASPECTS; aspect++)
            actor->is_unsteady[aspect] |= aspects[aspect] != actor->aspects[aspect];
    }
}

bool symptom_shows(struct symptom symptom, const struct conduct *conduct)
{
    return aspects_in(conduct, symptom.actor)[symptom.aspect] != symptom.actor->aspects[symptom.aspect];
}

static bool agree_up_to(enum trait last, const struct conduct *reference, const struct conduct *other)
{
    for (unsigned i = 0; i < reference->actors->len; i++) {
        struct actor *actor = reference->actors->pdata[i];
        for (enum aspect aspect = 0; actor->kind != ACTOR_COMMAND && aspect < ASPECTS; aspect++)
            if (trait_of(actor, aspect) <= last && !actor->is_unsteady[aspect] &&
                symptom_shows((struct symptom){actor, aspect}, other))
                return false;
    }
    return true;
}

bool conduct_ends_alike(const struct conduct *reference, const struct conduct *other)
{
    return agree_up_to(TRAIT_ENDING, reference, other);
}

bool conduct_is_alike(const struct conduct *reference, const struct conduct *other)
{
    return agree_up_to(TRAIT_ALLOCATIONS, reference, other);
}

static bool shows_alike_in_all(struct symptom symptom, const GPtrArray *others)
{
    uint64_t value = aspects_in(others->pdata[0], symptom.actor)[symptom.aspect];
    for (unsigned i = 1; i < others->len; i++)
        if (aspects_in(others->pdata[i], symptom.actor)[symptom.aspect] != value)
            return false;
    return value != symptom.actor->aspects[symptom.aspect];
}

/* Lower is better.  A single word is the likeliest to be steady only by chance. */
static unsigned rank_of(struct symptom symptom)
{
    bool is_word = trait_of(symptom.actor, symptom.aspect) == TRAIT_OUTPUT && symptom.aspect < ASPECT_BYTES;
    return (symptom.actor->kind * TRAITS + trait_of(symptom.actor, symptom.aspect)) * 2 + is_word;
}

bool symptom_find(const struct conduct *reference, const GPtrArray *others, struct symptom *best)
{
    best->actor = NULL;
    for (unsigned i = 0; i < reference->actors->len; i++)
        for (struct symptom symptom = {reference->actors->pdata[i], 0}; symptom.aspect < ASPECTS;
             symptom.aspect++)
            if (!symptom.actor->is_unsteady[symptom.aspect] &&
                (!best->actor || rank_of(symptom) < rank_of(*best)) && shows_alike_in_all(symptom, others))
                *best = symptom;
    return best->actor != NULL;
}

char *symptom_describe(struct symptom symptom)
{
    return g_strdup_printf("the %s of %s", trait_names[trait_of(symptom.actor, symptom.aspect)],
                           symptom.actor->name);
}

GPtrArray *conduct_describe_unsteady(const struct conduct *conduct)
{
    GPtrArray *sentences = g_ptr_array_new_with_free_func(g_free);
    for (unsigned i = 0; i < conduct->actors->len; i++) {
        const struct actor *actor = conduct->actors->pdata[i];
        bool is_unsteady[TRAITS] = {0};
        for (enum aspect aspect = 0; actor->kind != ACTOR_COMMAND && aspect < ASPECTS; aspect++)
            is_unsteady[trait_of(actor, aspect)] |= actor->is_unsteady[aspect];
        g_autoptr(GString) traits = g_string_new(NULL);
        for (enum trait trait = 0; trait < TRAITS; trait++)
            if (is_unsteady[trait])
                g_string_append_printf(traits, "%s%s", traits->len ? " and " : "", trait_names[trait]);
        if (traits->len)
            g_ptr_array_add(sentences,
                            g_strdup_printf("%s differs from run to run in its %s; uninitialised reads "
                                            "were judged only by what is steady",
                                            actor->name, traits->str));
    }
    return sentences;
}

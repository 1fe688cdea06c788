#include "cli/output/heap/mappings_report.h"

#include "cli/base/units.h"
#include "cli/output/json.h"
#include "cli/output/terminal.h"
#include "libmcheck/rt/text/text.h"

#include <inttypes.h>

enum { BRIEF_AREAS = 5, NOTABLE_FRACTION = 10 };

char *resident_sentence(const struct mappings *mappings)
{
    return g_strdup_printf("Resident: about %s (heap %s, other anonymous memory %s, stacks %s, %s %s).",
                           human_size(mappings->total).text, human_size(mappings->resident[AREA_HEAP]).text,
                           human_size(mappings->resident[AREA_ANONYMOUS]).text,
                           human_size(mappings->resident[AREA_STACK]).text,
                           mappings->has_file_pages ? "files" : "files' changed pages",
                           human_size(mappings->resident[AREA_FILE]).text);
}

char *area_user_phrase(const struct area_user *user)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s pointer%s in ", human_count(user->pointers).text, plural(user->pointers));
    if (user->kind != USER_BLOCKS)
        g_string_append_printf(text, "%s%s", user->kind == USER_STACK ? "the " : "", user->name);
    else if (user->blocks == 1)
        g_string_append_printf(text, "the block 0x%" PRIx64 " (%s)", user->sample, user->name);
    else
        g_string_append_printf(text, "%s blocks such as 0x%" PRIx64 " (%s)", human_count(user->blocks).text,
                               user->sample, user->name);
    return g_string_free(text, FALSE);
}

static void print_area(FILE *out, const struct area *area, const struct area_users *users, bool everything)
{
    print_styled(out, STYLE_PLAIN, "%10s %10s  0x%012" PRIx64 "  %s", human_size(area->resident).text,
                 human_size(area->end - area->start).text, area->start, area->name);
    for (size_t i = 0; users && i < (everything ? users->count : MIN(users->count, 1)); i++) {
        g_autofree char *phrase = area_user_phrase(&users->list[i]);
        print_styled(out, STYLE_PLACE, "%s%s", i == 0 ? ", with " : "; ", phrase);
    }
    fputc('\n', out);
}

void print_mappings(FILE *out, const struct mappings *mappings, GHashTable *users, bool everything)
{
    g_autofree char *sentence = resident_sentence(mappings);
    fputc('\n', out);
    print_styled(out, STYLE_BOLD, "%s", sentence);
    fputc('\n', out);
    if (!everything && mappings->total - mappings->resident[AREA_HEAP] < mappings->total / NOTABLE_FRACTION)
        return;
    g_autoptr(GPtrArray) areas = mappings_by_size(mappings);
    size_t shown = everything ? areas->len : MIN(areas->len, BRIEF_AREAS);
    print_styled(out, STYLE_BOLD, "%10s %10s  %-14s  %s", "resident", "size", "address", "mapping");
    fputc('\n', out);
    for (size_t i = 0; i < shown; i++)
        print_area(out, areas->pdata[i], g_hash_table_lookup(users, areas->pdata[i]), everything);
    if (shown < areas->len)
        print_line(out, "  and %s more mapping%s (--all)", human_count(areas->len - shown).text,
                   plural(areas->len - shown));
}

json_t *json_area_users(const struct area_users *users)
{
    static const char *const kinds[] = {
        [USER_GLOBAL] = "global", [USER_STACK] = "stack", [USER_BLOCKS] = "blocks"};
    json_t *list = json_array();
    for (const struct area_user *user = users->list; user < users->list + users->count; user++)
        json_array_append_new(list, json_pack("{ss so so so}", "kind", kinds[user->kind], "name",
                                              json_text(user->name), "pointers", json_count(user->pointers),
                                              "sample", json_address(user->sample)));
    return list;
}

json_t *json_mappings(const struct mappings *mappings, GHashTable *users)
{
    g_autoptr(GPtrArray) areas = mappings_by_size(mappings);
    json_t *list = json_array();
    for (guint i = 0; i < areas->len; i++) {
        const struct area *area = areas->pdata[i];
        const struct area_users *own = g_hash_table_lookup(users, area);
        json_array_append_new(list,
                              json_pack("{so so so ss so so}", "start", json_address(area->start), "end",
                                        json_address(area->end), "name", json_text(area->name), "kind",
                                        area_kind_name(area->kind), "resident", json_count(area->resident),
                                        "referrers", own ? json_area_users(own) : json_null()));
    }
    return list;
}

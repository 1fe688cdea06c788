#include "cli/output/heap/leaks_report.h"

#include "cli/base/printable.h"
#include "cli/base/units.h"
#include "cli/output/heap/advice.h"
#include "cli/output/heap/rows_report.h"
#include "cli/output/json.h"
#include "cli/output/stack_text.h"
#include "cli/output/terminal.h"

#include <inttypes.h>
#include <string.h>

enum { WORD = sizeof(uint64_t), BYTES_SHOWN = 4 * WORD };

char *leaks_verdict(const struct leaks *leaks)
{
    uint64_t blocks = leaks->direct.blocks + leaks->indirect.blocks;
    uint64_t bytes = leaks->direct.bytes + leaks->indirect.bytes;
    if (!leaks->sure)
        return g_strdup_printf("Leaks are unsure, because the input is incomplete. Nothing in it leads to %s "
                               "in %s block%s, but what is missing may, and may hold other leaks.",
                               human_size(bytes).text, human_count(blocks).text, plural(blocks));
    if (blocks == 0)
        return g_strdup("No leaks.");
    if (leaks->indirect.blocks == 0)
        return g_strdup_printf("%s leaked in %s block%s.", human_size(bytes).text, human_count(blocks).text,
                               plural(blocks));
    return g_strdup_printf("%s leaked in %s block%s: %s directly, and %s held only by other leaks.",
                           human_size(bytes).text, human_count(blocks).text, plural(blocks),
                           human_size(leaks->direct.bytes).text, human_size(leaks->indirect.bytes).text);
}

char *leak_contents(const struct leak *leak)
{
    if (leak->is_text) {
        g_autofree char *text = g_strndup((const char *)leak->contents, leak->contents_size);
        return g_strdup_printf("\"%s\"%s", text, strlen(text) == LEAK_SAMPLE_SIZE ? "..." : "");
    }
    GString *shown = g_string_new(NULL);
    size_t size = MIN(leak->contents_size, BYTES_SHOWN);
    for (size_t i = 0; i < size; i++)
        g_string_append_printf(shown, "%s%02x", i > 0 && i % WORD == 0 ? " " : "", leak->contents[i]);
    g_autofree char *ascii = printable_ascii(leak->contents, size);
    g_string_append_printf(shown, "  |%s|", ascii);
    return g_string_free(shown, FALSE);
}

static size_t groups_shown(const struct leaks *leaks, size_t limit)
{
    return limit > 0 ? MIN(limit, leaks->groups->len) : leaks->groups->len;
}

static void print_leak(FILE *out, const struct leak *leak, bool sure)
{
    fputc('\n', out);
    print_styled(out, STYLE_WARNING, "%s %sleak of %s in %s block%s", leak->direct ? "Direct" : "Indirect",
                 sure ? "" : "(unsure) ", human_size(leak->bytes).text, human_count(leak->blocks).text,
                 plural(leak->blocks));
    if (leak->type && !(leak->stack->count > 0 && type_is_unknown(leak->type)))
        print_styled(out, STYLE_PLAIN, " (%s)", leak->type);
    print_line(out, "%s", leak->stack->count > 0 ? ", allocated here:" : ":");
    print_stack_with_source(out, leak->stack);
    g_autofree char *contents = leak_contents(leak);
    print_line(out, "    0x%" PRIx64 ": %s", leak->sample, contents);
}

void print_leaks(FILE *out, const struct target_source *source, const struct leaks *leaks, size_t limit)
{
    g_autofree char *verdict = leaks_verdict(leaks);
    print_styled(out,
                 !leaks->sure             ? STYLE_WARNING
                 : leaks->groups->len > 0 ? STYLE_ERROR
                                          : STYLE_GOOD,
                 "%s", verdict);
    fputc('\n', out);
    size_t shown = groups_shown(leaks, limit);
    for (size_t i = 0; i < shown; i++)
        print_leak(out, leaks->groups->pdata[i], leaks->sure);
    if (shown < leaks->groups->len)
        fprintf(out, "\n(%s more; --limit 0 shows all)\n", human_count(leaks->groups->len - shown).text);
    if (leaks->pooled->list->len > 0) {
        fputs("\nNothing points to these either, but their memory contexts will free them:\n", out);
        print_rows(out, "context", leaks->pooled);
    }

    if (shown == 0)
        print_advice(out, source, "To see what holds the memory", "top", "--by retained");
    else
        print_advice(out, source, "To look inside the first", "explain", "0x%" PRIx64,
                     ((const struct leak *)leaks->groups->pdata[0])->sample);
}

static json_t *json_leak(const struct leak *leak)
{
    g_autofree char *hex = printable_hex(leak->contents, leak->contents_size);
    g_autofree char *text =
        leak->is_text ? g_strndup((const char *)leak->contents, leak->contents_size) : NULL;
    return json_pack("{so so so sb so so ss so so}", "key", json_text(leak->key), "blocks",
                     json_count(leak->blocks), "bytes", json_count(leak->bytes), "direct", leak->direct,
                     "type", json_text(leak->type), "sample", json_address(leak->sample), "contents", hex,
                     "text", json_text(text), "stack", json_stack(leak->stack));
}

json_t *json_leaks(const struct leaks *leaks, size_t limit)
{
    json_t *document = json_document(leaks->sure), *rows = json_array();
    size_t shown = groups_shown(leaks, limit);
    for (size_t i = 0; i < shown; i++)
        json_array_append_new(rows, json_leak(leaks->groups->pdata[i]));
    json_object_set_new(document, "leaked",
                        json_totals(leaks->direct.blocks + leaks->indirect.blocks,
                                    leaks->direct.bytes + leaks->indirect.bytes));
    json_object_set_new(document, "direct", json_totals(leaks->direct.blocks, leaks->direct.bytes));
    json_object_set_new(document, "indirect", json_totals(leaks->indirect.blocks, leaks->indirect.bytes));
    json_object_set_new(document, "rows", rows);
    json_object_set_new(document, "rows_omitted", json_count(leaks->groups->len - shown));
    json_object_set_new(document, "pooled", json_rows(leaks->pooled));
    return document;
}

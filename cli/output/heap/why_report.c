#include "cli/output/heap/why_report.h"

#include "cli/base/units.h"
#include "cli/output/heap/advice.h"
#include "cli/output/json.h"
#include "cli/output/stack_text.h"
#include "cli/output/terminal.h"

#include <inttypes.h>

enum { LINKS_AT_EACH_END = 6 };

static const struct link *link_at(const struct chain *chain, size_t index)
{
    return &g_array_index(chain->links, struct link, index);
}

/* "0x7f00 (48 B, Order, from make_node)" */
static void print_block(FILE *out, struct survey *survey, uint32_t index)
{
    struct heap_block block = blocks_get(&survey->heap->blocks, index);
    const char *type = block.place == PLACE_LIVE ? types_name(survey->types, index) : "freed";
    print_styled(out, STYLE_PLAIN, "0x%" PRIx64 " (%s", block.address, human_size(block.size).text);
    if (!type_is_unknown(type))
        print_styled(out, STYLE_PLAIN, ", %s", type);
    if (block.allocated_at != 0)
        print_styled(out, STYLE_PLAIN, ", from %s", sites_name(survey->sites, block.allocated_at));
    if (block.context != 0)
        print_styled(out, STYLE_PLAIN, ", in context %s", survey_context_name(survey, block.context));
    fputc(')', out);
}

static void print_root(FILE *out, struct survey *survey, const struct root_place *root)
{
    print_styled(out, STYLE_PLACE, "%s%s", root->kind == ROOT_GLOBAL ? "the global " : "", root->name);
    if (root->offset != 0)
        fprintf(out, "+%" PRIu64, root->offset);
    if (root->address != 0)
        fprintf(out, ", at 0x%" PRIx64, root->address);
    const char *type = root->kind == ROOT_MAPPING ? types_name_around(survey->types, root->address) : NULL;
    if (type)
        print_styled(out, STYLE_PLAIN, " (%s)", type);
}

static void end_pointer_line(FILE *out, uint64_t entry)
{
    if (entry != 0)
        fprintf(out, ", to byte %" PRIu64, entry);
    fputc('\n', out);
}

static void print_chain(FILE *out, struct survey *survey, const struct chain *chain, bool whole)
{
    size_t length = chain->links->len;
    fputs("    ", out);
    print_root(out, survey, &chain->root);
    fputc('\n', out);
    for (size_t i = 0; i < length; i++) {
        if (!whole && i == LINKS_AT_EACH_END && length > 2 * LINKS_AT_EACH_END + 1) {
            print_line(out, "    ... %s more; --limit 0 shows all",
                       human_count(length - 2 * LINKS_AT_EACH_END).text);
            i = length - LINKS_AT_EACH_END;
        }
        g_autofree char *field =
            i > 0 ? g_strdup_printf("+%" PRIu64, link_at(chain, i - 1)->exit) : g_strdup("");
        fprintf(out, "    %8s -> ", field);
        print_block(out, survey, link_at(chain, i)->block);
        end_pointer_line(out, link_at(chain, i)->entry);
    }
}

static void print_referrers(FILE *out, struct survey *survey, const struct references *references)
{
    uint64_t count = references->referrer_count;
    fprintf(out, "\n%s pointer%s to it:\n", human_count(count).text, plural(count));
    for (size_t i = 0; i < references->referrers->len; i++) {
        const struct referrer *referrer = &g_array_index(references->referrers, struct referrer, i);
        fputs("    ", out);
        if (referrer->block == NO_BLOCK) {
            print_root(out, survey, &referrer->root);
        } else {
            fprintf(out, "+%" PRIu64 " in ",
                    referrer->address - survey->heap->blocks.addresses[referrer->block]);
            print_block(out, survey, referrer->block);
        }
        end_pointer_line(out, referrer->entry);
    }
    if (count > references->referrers->len)
        print_line(out, "    ... %s more; --limit 0 shows all",
                   human_count(count - references->referrers->len).text);
}

static const char *verdict(const struct references *references, const struct heap_block *block)
{
    if (references->chain.links->len > 0)
        return block->place == PLACE_LIVE ? "is kept alive by:"
                                          : "can still be reached, by a dangling pointer:";
    if (!references->sure)
        return "is reached from no root that this incomplete input shows.";
    if (block->place != PLACE_LIVE)
        return "is reached from no root.";
    return block->context != 0 ? "is reached from no root; only its context holds it."
                               : "is leaked: no root leads to it.";
}

static void print_site(FILE *out, struct survey *survey, const char *title, uint32_t number)
{
    if (number == 0)
        return;
    fprintf(out, "\n%s\n", title);
    print_stack_with_source(out, sites_stack(survey->sites, number));
}

void print_why(FILE *out, const struct target_source *source, struct survey *survey,
               const struct references *references, bool whole)
{
    struct heap_block block = blocks_get(&survey->heap->blocks, references->block);
    print_block(out, survey, references->block);
    print_line(out, " %s", verdict(references, &block));
    if (references->chain.links->len > 0)
        print_chain(out, survey, &references->chain, whole);
    if (references->shorter.links->len > 0) {
        fputs("\nA shorter chain starts outside the globals:\n", out);
        print_chain(out, survey, &references->shorter, whole);
    }
    if (references->referrer_count > 0)
        print_referrers(out, survey, references);
    print_site(out, survey, "It was freed here:", block.freed_at);
    print_site(out, survey, "It was allocated here:", block.allocated_at);

    if (block.place != PLACE_LIVE)
        print_advice(out, source, "To see whether freed blocks were written to", "verify", "%s", "");
    else if (references->chain.links->len > 0)
        print_advice(out, source, "To see how much each root holds", "top", "--by root");
    else
        print_advice(out, source, "To see all the leaks", "leaks", "%s", "");
}

static json_t *json_named_block(struct survey *survey, uint32_t index)
{
    struct heap_block block = blocks_get(&survey->heap->blocks, index);
    bool live = block.place == PLACE_LIVE;
    json_t *object = json_block(&(struct resolved_block){
        .address = block.address,
        .size = block.size,
        .state = live ? BLOCK_LIVE : BLOCK_FREE,
        .allocated_at = *sites_stack(survey->sites, block.allocated_at),
        .freed_at = *sites_stack(survey->sites, block.freed_at),
    });
    if (live)
        json_object_set_new(object, "type", json_text(types_name(survey->types, index)));
    if (block.context != 0)
        json_object_set_new(object, "context", json_text(survey_context_name(survey, block.context)));
    return object;
}

static void add_root(json_t *object, const struct root_place *root)
{
    json_object_set_new(object, "root", json_text(root->name));
    if (!root->name)
        return;
    json_object_set_new(object, "root_kind", json_string(root_kind_name(root->kind)));
    if (root->address != 0)
        json_object_set_new(object, "root_address", json_address(root->address));
    if (root->size != 0)
        json_object_set_new(object, "root_offset", json_count(root->offset));
    if (root->thread != 0)
        json_object_set_new(object, "thread", json_count(root->thread));
}

static json_t *add_chain(json_t *object, struct survey *survey, const struct chain *chain)
{
    json_t *path = json_array();
    for (size_t i = 0; i < chain->links->len; i++) {
        const struct link *link = link_at(chain, i);
        json_t *block = json_named_block(survey, link->block);
        json_object_set_new(block, "entry", json_count(link->entry));
        if (i + 1 < chain->links->len)
            json_object_set_new(block, "exit", json_count(link->exit));
        json_array_append_new(path, block);
    }
    add_root(object, &chain->root);
    json_object_set_new(object, "path", path);
    return object;
}

static json_t *json_referrer(struct survey *survey, const struct referrer *referrer)
{
    json_t *object =
        json_pack("{so so}", "address", referrer->address ? json_address(referrer->address) : json_null(),
                  "entry", json_count(referrer->entry));
    if (referrer->block == NO_BLOCK)
        add_root(object, &referrer->root);
    else
        json_object_set_new(object, "block", json_named_block(survey, referrer->block));
    return object;
}

json_t *json_why(struct survey *survey, const struct references *references)
{
    json_t *document = json_document(references->sure), *referrers = json_array();
    json_object_set_new(document, "block", json_named_block(survey, references->block));
    add_chain(document, survey, &references->chain);
    if (references->shorter.links->len > 0)
        json_object_set_new(document, "shorter", add_chain(json_object(), survey, &references->shorter));
    for (size_t i = 0; i < references->referrers->len; i++)
        json_array_append_new(
            referrers, json_referrer(survey, &g_array_index(references->referrers, struct referrer, i)));
    json_object_set_new(document, "referrers", referrers);
    json_object_set_new(document, "referrer_count", json_count(references->referrer_count));
    return document;
}

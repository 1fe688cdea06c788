#include "libmcheck/format/describe.h"

#include "libmcheck/format/layout.h"

#include <string.h>

#define ALARM_COLOUR "\033[1;31m"
#define PLAIN_COLOUR "\033[0m"

#define NAME_IN(names, index) ((index) < COUNT_OF(names) && (names)[index] ? (names)[index] : "unknown")

static const char *const moment_names[] = {
    [MOMENT_VERIFY] = "in a check of the heap",
    [MOMENT_MALLOC] = "in malloc",
    [MOMENT_FREE] = "in free",
    [MOMENT_REALLOC] = "in realloc",
    [MOMENT_USABLE_SIZE] = "in malloc_usable_size",
    [MOMENT_PURGE] = "as its memory was being given up",
    [MOMENT_EXIT] = "at exit",
    [MOMENT_STRING_CALL] = "in ", /* and the function's name */
    [MOMENT_RESET] = "as its context was reset",
};

static const char *const access_names[] = {"ACCESS", "READ", "WRITE"};
static const char *const maker_names[] = {"malloc", "operator new", "operator new[]"};
static const char *const releaser_names[] = {"free", "operator delete", "operator delete[]"};

bool finding_hunt(const struct finding *finding, struct hunt *hunt)
{
    const struct block_record *block = &finding->block;
    hunt->before = finding->kind == FINDING_UNDERFLOW;
    hunt->exact = finding->kind == FINDING_OVERFLOW && !is_aligned(block->size, MIN_ALIGNMENT) &&
                  finding->address - block->address < align_up(block->size, MIN_ALIGNMENT);
    return !(finding->flags & FINDING_AT_ACCESS) && block->state != BLOCK_NONE &&
           (finding->kind == FINDING_OVERFLOW || finding->kind == FINDING_UNDERFLOW ||
            finding->kind == FINDING_USE_AFTER_FREE);
}

static void describe_damage(const struct finding *finding, struct text *text)
{
    text_format(text, "%s%lu byte%s overwritten", finding->flags & FINDING_RUNS_ON ? "At least " : "",
                finding->length, finding->length == 1 ? " was" : "s were");
    if (!(finding->flags & FINDING_BYTES_WITHHELD)) {
        text_add(text, " (");
        for (size_t i = 0; i < min_size(finding->length, FINDING_BYTES); i++)
            text_format(text, "%s%02x", i > 0 ? " " : "", finding->bytes[i]);
        text_add(text, finding->length > FINDING_BYTES ? " ...)" : ")");
    }
    text_format(text, ", found later, %s", NAME_IN(moment_names, finding->moment));
    if (finding->moment == MOMENT_STRING_CALL)
        text_escaped(text, finding->function, sizeof finding->function);
}

static void describe_access(const struct finding *finding, struct text *text)
{
    text_add(text, NAME_IN(access_names, finding->access));
    if (finding->length > 0)
        text_format(text, " of %lu byte%s", finding->length, plural(finding->length));
    text_add(text, ", found at the access");
    if (finding->moment == MOMENT_STRING_CALL) {
        text_add(text, ", in ");
        text_escaped(text, finding->function, sizeof finding->function);
    }
}

static void describe_bad_value(const struct finding *finding, struct text *text)
{
    uint64_t value;
    memcpy(&value, finding->bytes, sizeof value);
    text_format(text, "A crash on the value 0x%lx, %s, found at the access", value,
                finding->kind == FINDING_UNINITIALIZED    ? "read from bytes that were never written"
                : finding->flags & FINDING_KIND_INFERRED  ? "which is the allocator's poison"
                : finding->kind == FINDING_USE_AFTER_FREE ? "read from a freed block"
                                                          : "read from outside a block");
}

void describe_event(const struct finding *finding, struct text *text)
{
    const char *moment = NAME_IN(moment_names, finding->moment);
    switch (finding->kind) {
    case FINDING_DOUBLE_FREE:
    case FINDING_BAD_FREE:
        text_format(text, "%s, found at the call, %s", finding_kind(finding->kind)->event, moment);
        break;
    case FINDING_FAMILY_MISMATCH:
        text_format(text, "A block from %s was given to %s", NAME_IN(maker_names, finding->block.family),
                    finding->moment == MOMENT_REALLOC ? "realloc"
                                                      : NAME_IN(releaser_names, finding->given_family));
        break;
    case FINDING_SIZE_MISMATCH:
        text_format(text, "A block of %lu byte%s was given to %s as one of %lu", finding->block.size,
                    plural(finding->block.size), NAME_IN(releaser_names, finding->given_family),
                    finding->given_size);
        break;
    case FINDING_LEAK:
        text_format(text, "%s leak of %lu byte%s in %lu block%s",
                    finding->flags & FINDING_INDIRECT ? "Indirect" : "Direct", finding->leaked_bytes,
                    plural(finding->leaked_bytes), finding->leaked_blocks, plural(finding->leaked_blocks));
        break;
    case FINDING_OVERLAP:
        text_format(text, "The source and the destination share %lu byte%s, found at the call, in ",
                    finding->length, plural(finding->length));
        text_escaped(text, finding->function, sizeof finding->function);
        break;
    case FINDING_CORRUPT_METADATA:
        text_add(text, "The allocator's own ");
        text_escaped(text, finding->structure, sizeof finding->structure);
        text_format(text, " is damaged, found later, %s", moment);
        break;
    default:
        if (finding->flags & FINDING_BAD_VALUE)
            describe_bad_value(finding, text);
        else if (finding->flags & FINDING_AT_ACCESS)
            describe_access(finding, text);
        else if (finding->kind == FINDING_UNINITIALIZED)
            text_add(text,
                     "A byte that was never written changed what the program did; its read was not caught");
        else
            describe_damage(finding, text);
    }
}

static void describe_block(const struct block_record *block, struct text *text)
{
    text_format(text, "the %s%lu-byte block [0x%lx,0x%lx)", block->state == BLOCK_FREE ? "freed " : "",
                block->size, block->address, block->address + block->size);
}

void describe_position(uint64_t address, const struct block_record *block, struct text *text)
{
    bool before = address < block->address;
    uint64_t distance = before ? block->address - address : address - block->address;
    bool after = !before && distance >= block->size;
    if (after)
        distance -= block->size;
    text_format(text, "0x%lx is %lu byte%s %s ", address, distance, plural(distance),
                before  ? "before"
                : after ? "after"
                        : "inside");
    describe_block(block, text);
}

static void describe_stack(const struct describer *describer, enum stack_role role, const char *heading)
{
    text_add(describer->text, heading);
    if (!describer->frames(describer->context, role, describer->text))
        text_add(describer->text, "    (unknown)\n");
}

static void describe_history(const struct describer *describer, const struct block_record *block,
                             enum stack_role allocated, enum stack_role freed)
{
    if (block->state == BLOCK_FREE)
        describe_stack(describer, freed, "freed here:\n");
    describe_stack(describer, allocated,
                   block->state == BLOCK_FREE ? "previously allocated here:\n" : "allocated here:\n");
}

static void describe_blamed_block(const struct finding *finding, const struct describer *describer)
{
    struct text *text = describer->text;
    if (finding->block.state == BLOCK_NONE) {
        if (finding->flags & FINDING_KIND_INFERRED)
            text_add(
                text,
                "It was read from a freed block, from outside a block, or at level=fast from a new one.\n");
        if (finding->flags & FINDING_BAD_VALUE)
            text_add(text, "Nothing shows which block it came from.\n");
        else if (finding->kind != FINDING_CORRUPT_METADATA)
            text_format(text, "0x%lx is %s\n", finding->address,
                        finding->arena == NO_ARENA ? "not in the heap"
                                                   : "in the heap, where no block is known any longer");
        return;
    }
    if (finding->flags & FINDING_BLOCK_INFERRED)
        text_add(text, "It most likely came from here: ");
    describe_position(finding->address, &finding->block, text);
    if (finding->context[0]) {
        text_add(text, " of context \"");
        text_escaped(text, finding->context, sizeof finding->context);
        text_add(text, "\"");
    }
    text_add(text, "\n");
    describe_history(describer, &finding->block, STACK_ALLOCATED, STACK_FREED);
}

static void describe_neighbour(const struct finding *finding, const struct describer *describer)
{
    struct text *text = describer->text;
    if (finding->neighbour.state == BLOCK_NONE)
        return;
    if (!(finding->flags & FINDING_NEIGHBOUR_SUSPECT))
        text_add(text, "The damage reaches ");
    else if (finding->neighbour.address < finding->block.address)
        text_add(text, "The damage starts where a neighbour ends. The likely culprit is an overflow of ");
    else
        text_add(text, "The damage ends where a neighbour starts. The likely culprit is an underflow of ");
    describe_block(&finding->neighbour, text);
    text_add(text, "\n");
    describe_history(describer, &finding->neighbour, STACK_NEIGHBOUR_ALLOCATED, STACK_NEIGHBOUR_FREED);
}

static bool needs_no_quotes(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '.' ||
           c == '_' || c == '-' || c == '+' || c == '/';
}

void describe_site(const char *module, uint64_t offset, struct text *text)
{
    bool plain = true;
    for (const char *c = module; *c; c++)
        plain &= needs_no_quotes(*c);
    /* The single quotes are for the shell, and the double ones for the option parser. */
    text_add(text, plain ? "" : "'\"");
    while (*module) {
        size_t length = 0;
        while (module[length] && module[length] != '\'')
            length++;
        text_escaped(text, module, length);
        text_add(text, module[length] ? "'\\''" : "");
        module += length + (module[length] != '\0');
    }
    text_format(text, "+0x%lx%s", offset, plain ? "" : "\"'");
}

static void describe_hunt(const struct describer *describer, const char *opening, enum stack_role role,
                          struct hunt hunt)
{
    char buffer[320];
    struct text site = TEXT_IN(buffer);
    if (describer->site(describer->context, role, &site))
        text_format(describer->text, "%s: MCHECK_OPTIONS=guard_site=%s%s%s\n", opening, text_string(&site),
                    hunt.before ? ":guard_side=before" : "", hunt.exact ? ":guard_align=1" : "");
}

static void describe_advice(const struct finding *finding, const struct describer *describer)
{
    if (finding->flags & FINDING_MARKED_ARENA && finding->arena == FALLBACK_ARENA)
        text_add(describer->text, "Its mapping is marked corrupt; later requests avoid it.\n");
    else if (finding->flags & FINDING_MARKED_ARENA)
        text_format(describer->text, "Arena %u is marked corrupt; later requests avoid it.\n",
                    finding->arena);
    if (finding->flags & FINDING_SITE_SET_APART)
        text_add(
            describer->text,
            "Later blocks from this site are set apart, with room to spare, and held back when freed.\n");
    if (finding->flags & FINDING_SAMPLED)
        text_add(describer->text, "The block was one of a random sample that has guard pages.\n");

    struct hunt hunt;
    if (!finding_hunt(finding, &hunt))
        return;
    describe_hunt(describer, "To catch the write itself", STACK_ALLOCATED, hunt);
    if (finding->flags & FINDING_NEIGHBOUR_SUSPECT)
        describe_hunt(describer, "Or, if it was the neighbour's", STACK_NEIGHBOUR_ALLOCATED,
                      (struct hunt){.before = finding->neighbour.address > finding->block.address});
}

static const char *tool_name(const struct finding *finding, const struct describer *describer)
{
    if (!describer->asan_compat)
        return describer->tool ? describer->tool : "libmcheck";
    return finding->kind == FINDING_LEAK ? "LeakSanitizer" : "AddressSanitizer";
}

static void describe_headline(const struct finding *finding, const struct describer *describer)
{
    struct text *text = describer->text;
    text_add(text, describer->colour ? ALARM_COLOUR : "");
    if (describer->process != 0)
        text_format(text, "==%u==", describer->process);
    text_format(text, "ERROR: %s: %s on address 0x%lx%s", tool_name(finding, describer),
                finding_kind_name(finding->kind), finding->address, describer->colour ? PLAIN_COLOUR : "");
}

void describe_briefly(const struct finding *finding, const struct describer *describer)
{
    describe_headline(finding, describer);
    describer->place(describer->context, finding_main_stack(finding), describer->text);
    text_add(describer->text, "\n");
}

void describe_finding(const struct finding *finding, const struct describer *describer)
{
    struct text *text = describer->text;
    describe_headline(finding, describer);
    text_add(text, "\n");
    describe_event(finding, text);
    if (finding->kind == FINDING_LEAK) {
        describe_stack(describer, STACK_ALLOCATED, ", allocated here:\n");
    } else {
        if (finding->thread != 0) {
            text_format(text, ", by thread %u", finding->thread);
            describe_stack(describer, STACK_FOUND, ":\n");
        } else {
            text_add(text, "\n");
        }
        describe_blamed_block(finding, describer);
        describe_neighbour(finding, describer);
        describe_advice(finding, describer);
    }
    if (describer->remarks)
        describer->remarks(describer->context, text);
    text_format(text, "SUMMARY: %s: %s", tool_name(finding, describer), finding_kind_name(finding->kind));
    describer->place(describer->context, finding_main_stack(finding), text);
    text_add(text, "\n");
}

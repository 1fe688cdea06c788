#include "libmcheck/report/report_json.h"

#include "libmcheck/format/describe.h"
#include "libmcheck/report/log.h"
#include "libmcheck/rt/os/host.h"
#include "libmcheck/rt/os/os.h"

static void drain_into_string(void *text, const char *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        unsigned char byte = (unsigned char)bytes[i];
        if (byte < ' ' || byte == 0x7f)
            text_format(text, "\\u%04x", byte);
        else
            text_format(text, byte == '"' || byte == '\\' ? "\\%c" : "%c", byte);
    }
}

/* Whatever is written to the result stands inside a JSON string in `text`, until close_string. */
static struct text open_string(struct text *text, const char *key)
{
    static char buffer[64];
    text_format(text, ",\"%s\":\"", key);
    return (struct text){buffer, sizeof buffer, .drain = drain_into_string, .context = text};
}

static void close_string(struct text *string)
{
    text_flush(string);
    text_add(string->context, "\"");
}

/* JSON has no way to write invalid UTF-8, so that reads \xNN, as in a text report. */
static void write_string(struct text *text, const char *key, const char *value, size_t limit)
{
    struct text string = open_string(text, key);
    for (size_t at = 0; at < limit && value[at];) {
        size_t beyond_ascii = 0;
        while (at + beyond_ascii < limit && value[at + beyond_ascii] & 0x80)
            beyond_ascii++;
        if (beyond_ascii > 0)
            text_escaped(&string, value + at, beyond_ascii);
        else
            text_bytes(&string, value + at, 1);
        at += max_size(beyond_ascii, 1);
    }
    close_string(&string);
}

static void write_module(struct text *text, const char *key, const struct loaded_module *module)
{
    if (!module)
        return;
    write_string(text, key, module_path(module), SIZE_MAX);
    if (module->build_id_length > 0)
        log_write_build_id(text, ",\"build_id\":\"", module, "\"");
}

/* Readers know a record by these first bytes, whatever stands before it on its line. */
static void open_record(struct text *text, const char *type)
{
    text_format(text, "{\"libmcheck\":1,\"type\":\"%s\",\"time\":\"", type);
    os_write_time(text);
    text_format(text, "\",\"pid\":%u", os_process_id());
    write_string(text, "host", log_host(), SIZE_MAX);
    write_module(text, "program", log_program());
}

static void write_stack(struct text *text, const char *key, enum stack_role role, frame_loader *load,
                        const void *context)
{
    const struct stack_frame *frames;
    unsigned count = load(context, role, &frames);
    text_format(text, ",\"%s\":[", key);
    for (unsigned i = 0; i < count; i++) {
        text_format(text, "%s{\"address\":\"0x%lx\"", i > 0 ? "," : "", frames[i].address - 1);
        if (frames[i].module)
            text_format(text, ",\"offset\":\"0x%lx\"", frames[i].address - 1 - frames[i].module->bias);
        write_module(text, "module", frames[i].module);
        text_add(text, "}");
    }
    text_add(text, "]");
}

static void write_block(struct text *text, const struct finding *finding, bool of_neighbour,
                        frame_loader *load, const void *context)
{
    const struct block_record *block = of_neighbour ? &finding->neighbour : &finding->block;
    if (block->state == BLOCK_NONE)
        return;
    text_format(text, ",\"%s\":{\"address\":\"0x%lx\",\"size\":%lu,\"state\":\"%s\"",
                of_neighbour ? "neighbour" : "block", block->address, block->size,
                block->state == BLOCK_FREE ? "free" : "live");
    write_stack(text, "allocated_at", of_neighbour ? STACK_NEIGHBOUR_ALLOCATED : STACK_ALLOCATED, load,
                context);
    if (block->state == BLOCK_FREE)
        write_stack(text, "freed_at", of_neighbour ? STACK_NEIGHBOUR_FREED : STACK_FREED, load, context);
    text_add(text, "}");
}

static void write_count(struct text *text, const struct finding *finding, unsigned number, uint64_t count)
{
    text_format(text, ",\"report\":%u,\"kind\":\"%s\",\"address\":\"0x%lx\",\"count\":%lu", number,
                finding_kind_name(finding->kind), finding->address, count);
}

static const char *boolean(bool value)
{
    return value ? "true" : "false";
}

static void write_facts(struct text *text, const struct finding *finding)
{
    struct text message = open_string(text, "message");
    describe_event(finding, &message);
    close_string(&message);
    text_format(text, ",\"at_access\":%s", boolean(finding->flags & FINDING_AT_ACCESS));
    if (finding->kind == FINDING_LEAK)
        text_format(text, ",\"bytes\":%lu,\"indirect\":%s", finding->leaked_bytes,
                    boolean(finding->flags & FINDING_INDIRECT));
    else if (finding->length > 0)
        text_format(text, ",\"length\":%lu", finding->length);
    if (finding->access != ACCESS_UNKNOWN)
        text_format(text, ",\"access\":\"%s\"", finding->access == ACCESS_READ ? "read" : "write");
    if (finding->flags & FINDING_SITE_SET_APART)
        text_add(text, ",\"set_apart\":true");
    if (finding->thread != 0)
        text_format(text, ",\"thread\":%u", finding->thread);
    if (finding->context[0])
        write_string(text, "context", finding->context, sizeof finding->context);
}

void json_write_finding(struct text *text, const struct finding *finding, unsigned number, frame_loader *load,
                        const void *context)
{
    open_record(text, "finding");
    write_count(text, finding, number, max_size(finding->count, 1));
    write_facts(text, finding);
    write_stack(text, "stack", STACK_FOUND, load, context);
    write_block(text, finding, false, load, context);
    write_block(text, finding, true, load, context);
    text_add(text, "}\n");
}

void json_write_repeat(struct text *text, const struct finding *finding, unsigned number)
{
    open_record(text, "repeat");
    write_count(text, finding, number, finding->count);
    text_add(text, "}\n");
}

void json_write_notice(struct text *text, const char *line)
{
    open_record(text, "notice");
    write_string(text, "message", line, SIZE_MAX);
    text_add(text, "}\n");
}

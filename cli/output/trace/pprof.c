#include "cli/output/trace/pprof.h"

#include "cli/base/array.h"
#include "cli/base/printable.h"

#include <string.h>
#include <unistd.h>
#include <zlib.h>

/* Field numbers of the messages in profile.proto. */
enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING = 6,
    PROFILE_DEFAULT_SAMPLE_TYPE = 14,
};
enum { VALUE_TYPE_NAME = 1, VALUE_TYPE_UNIT = 2 };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES = 2 };
enum { LOCATION_ID = 1, LOCATION_LINE = 4 };
enum { LINE_FUNCTION = 1, LINE_NUMBER = 2 };
enum { FUNCTION_ID = 1, FUNCTION_NAME = 2, FUNCTION_FILE = 4 };

enum { WIRE_NUMBER = 0, WIRE_BYTES = 2, WIRE_TYPE_BITS = 3, VARINT_BITS = 7, VARINT_MORE = 1 << VARINT_BITS };
enum { GZIP_HEADER = 16, DEFLATE_MEMORY_LEVEL = 8, OUTPUT_SIZE = 16384 };

/* A message's fields may come in any order, so each table's entries are written when first needed. */
struct encoder {
    GString *profile;
    GHashTable *strings, *functions, *locations; /* from owned text to a number */
};

static void put_varint(GString *message, uint64_t value)
{
    for (; value >= VARINT_MORE; value >>= VARINT_BITS)
        g_string_append_c(message, (char)(value | VARINT_MORE));
    g_string_append_c(message, (char)value);
}

static void put_number(GString *message, unsigned field, uint64_t value)
{
    put_varint(message, field << WIRE_TYPE_BITS | WIRE_NUMBER);
    put_varint(message, value);
}

static void put_bytes(GString *message, unsigned field, const char *bytes, size_t size)
{
    put_varint(message, field << WIRE_TYPE_BITS | WIRE_BYTES);
    put_varint(message, size);
    g_string_append_len(message, bytes, (gssize)size);
}

static void put_message(GString *message, unsigned field, const GString *inner)
{
    put_bytes(message, field, inner->str, inner->len);
}

/* Numbers the keys of `table` from 1, and says whether this one is new. */
static bool enter(GHashTable *table, const char *key, unsigned *number)
{
    *number = GPOINTER_TO_UINT(g_hash_table_lookup(table, key));
    if (*number != 0)
        return false;
    *number = g_hash_table_size(table) + 1;
    return g_hash_table_insert(table, g_strdup(key), GUINT_TO_POINTER(*number));
}

static unsigned string_number(struct encoder *encoder, const char *text)
{
    unsigned number;
    if (enter(encoder->strings, text, &number)) {
        g_autofree char *shown = printable(text);
        put_bytes(encoder->profile, PROFILE_STRING, shown, strlen(shown));
    }
    return number - 1;
}

static unsigned function_number(struct encoder *encoder, const struct call_node *node)
{
    unsigned number, name = string_number(encoder, node->name);
    unsigned file = string_number(encoder, node->file ? node->file : "");
    g_autofree char *key = g_strdup_printf("%u %u", name, file);
    if (enter(encoder->functions, key, &number)) {
        g_autoptr(GString) function = g_string_new(NULL);
        put_number(function, FUNCTION_ID, number);
        put_number(function, FUNCTION_NAME, name);
        put_number(function, FUNCTION_FILE, file);
        put_message(encoder->profile, PROFILE_FUNCTION, function);
    }
    return number;
}

static unsigned location_number(struct encoder *encoder, const struct call_node *node)
{
    unsigned number, function = function_number(encoder, node);
    g_autofree char *key = g_strdup_printf("%u %u", function, node->line);
    if (enter(encoder->locations, key, &number)) {
        g_autoptr(GString) location = g_string_new(NULL), line = g_string_new(NULL);
        put_number(line, LINE_FUNCTION, function);
        put_number(line, LINE_NUMBER, node->line);
        put_number(location, LOCATION_ID, number);
        put_message(location, LOCATION_LINE, line);
        put_message(encoder->profile, PROFILE_LOCATION, location);
    }
    return number;
}

static void put_sample(struct encoder *encoder, const struct call_tree *tree, const unsigned *location_of,
                       uint32_t node)
{
    g_autoptr(GString) sample = g_string_new(NULL), values = g_string_new(NULL), path = g_string_new(NULL);
    bool has_weight = false;
    for (unsigned i = 0; i < tree->measure_count; i++) {
        has_weight |= call_tree_node(tree, node)->own[i] != 0;
        put_varint(values, call_tree_node(tree, node)->own[i]);
    }
    if (!has_weight)
        return;
    for (; node != CALL_TREE_ROOT; node = call_tree_node(tree, node)->parent)
        put_varint(path, location_of[node]);
    put_message(sample, SAMPLE_LOCATIONS, path);
    put_message(sample, SAMPLE_VALUES, values);
    put_message(encoder->profile, PROFILE_SAMPLE, sample);
}

static GString *encode(const struct call_tree *tree, unsigned first_measure)
{
    g_autoptr(GHashTable) strings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) functions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) locations = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct encoder encoder = {g_string_new(NULL), strings, functions, locations};
    string_number(&encoder, ""); /* the format wants it first */

    for (unsigned i = 0; i < tree->measure_count; i++) {
        g_autoptr(GString) type = g_string_new(NULL);
        put_number(type, VALUE_TYPE_NAME, string_number(&encoder, tree->measures[i].name));
        put_number(type, VALUE_TYPE_UNIT, string_number(&encoder, tree->measures[i].unit));
        put_message(encoder.profile, PROFILE_SAMPLE_TYPE, type);
    }
    put_number(encoder.profile, PROFILE_DEFAULT_SAMPLE_TYPE,
               string_number(&encoder, tree->measures[first_measure].name));

    g_autofree unsigned *location_of = ARRAY_OF(unsigned, tree->nodes->len);
    for (uint32_t node = CALL_TREE_ROOT + 1; node < tree->nodes->len; node++) {
        location_of[node] = location_number(&encoder, call_tree_node(tree, node));
        put_sample(&encoder, tree, location_of, node);
    }
    return encoder.profile;
}

bool pprof_write(FILE *out, const struct call_tree *tree, unsigned first_measure, GError **error)
{
    if (isatty(fileno(out)))
        return fail(error, "pprof's format is binary; send the output to a file");
    g_autoptr(GString) profile = encode(tree, first_measure);
    z_stream stream = {.next_in = (Bytef *)profile->str, .avail_in = (uInt)profile->len};
    if (stream.avail_in != profile->len ||
        deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS + GZIP_HEADER,
                     DEFLATE_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
        return fail(error, "the profile is too large to compress; try --format folded");
    for (int status = Z_OK; status == Z_OK;) {
        Bytef output[OUTPUT_SIZE];
        stream.next_out = output;
        stream.avail_out = sizeof output;
        status = deflate(&stream, Z_FINISH);
        fwrite(output, 1, sizeof output - stream.avail_out, out);
    }
    deflateEnd(&stream);
    return true;
}

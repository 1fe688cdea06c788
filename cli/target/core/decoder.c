#include "cli/target/core/decoder.h"

#define ZLIB_CONST

#include <glib.h>
#include <lz4frame.h>
#include <lzma.h>
#include <string.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

static void advance(struct flow *flow, size_t consumed, size_t produced)
{
    flow->input += consumed;
    flow->input_size -= consumed;
    flow->output += produced;
    flow->output_size -= produced;
}

static void *plain_create(void)
{
    return g_malloc(1);
}

static enum decoded plain_step(G_GNUC_UNUSED void *state, struct flow *flow)
{
    size_t size = MIN(flow->input_size, flow->output_size);
    memcpy(flow->output, flow->input, size);
    advance(flow, size, size);
    return DECODED_WHOLE;
}

static void *zstd_create(void)
{
    ZSTD_DCtx *context = ZSTD_createDCtx();
    if (context)
        ZSTD_DCtx_setParameter(context, ZSTD_d_windowLogMax, DECODER_MEMORY_LOG);
    return context;
}

static enum decoded zstd_step(void *state, struct flow *flow)
{
    ZSTD_inBuffer input = {flow->input, flow->input_size, 0};
    ZSTD_outBuffer output = {flow->output, flow->output_size, 0};
    size_t result = ZSTD_decompressStream(state, &output, &input);
    advance(flow, input.pos, output.pos);
    if (!ZSTD_isError(result))
        return result == 0 ? DECODED_WHOLE : DECODED_SOME;
    return ZSTD_getErrorCode(result) == ZSTD_error_frameParameter_windowTooLarge ? DECODED_TOO_BIG
                                                                                 : DECODED_BAD;
}

static void zstd_destroy(void *state)
{
    ZSTD_freeDCtx(state);
}

static void *lz4_create(void)
{
    LZ4F_dctx *context = NULL;
    return LZ4F_isError(LZ4F_createDecompressionContext(&context, LZ4F_VERSION)) ? NULL : context;
}

static enum decoded lz4_step(void *state, struct flow *flow)
{
    size_t consumed = flow->input_size, produced = flow->output_size;
    size_t result = LZ4F_decompress(state, flow->output, &produced, flow->input, &consumed, NULL);
    if (LZ4F_isError(result))
        return DECODED_BAD;
    advance(flow, consumed, produced);
    return result == 0 ? DECODED_WHOLE : DECODED_SOME;
}

static void lz4_destroy(void *state)
{
    LZ4F_freeDecompressionContext(state);
}

static bool xz_restart(lzma_stream *stream)
{
    return lzma_stream_decoder(stream, UINT64_C(1) << DECODER_MEMORY_LOG, 0) == LZMA_OK;
}

static void *xz_create(void)
{
    lzma_stream *stream = g_new0(lzma_stream, 1);
    if (!xz_restart(stream))
        g_clear_pointer(&stream, g_free);
    return stream;
}

static enum decoded xz_step(void *state, struct flow *flow)
{
    lzma_stream *stream = state;
    stream->next_in = flow->input;
    stream->avail_in = flow->input_size;
    stream->next_out = flow->output;
    stream->avail_out = flow->output_size;
    lzma_ret result = lzma_code(stream, LZMA_RUN);
    advance(flow, flow->input_size - stream->avail_in, flow->output_size - stream->avail_out);
    if (result == LZMA_STREAM_END)
        return xz_restart(stream) ? DECODED_WHOLE : DECODED_BAD;
    if (result == LZMA_MEMLIMIT_ERROR)
        return DECODED_TOO_BIG;
    return result == LZMA_OK || result == LZMA_BUF_ERROR ? DECODED_SOME : DECODED_BAD;
}

static void xz_destroy(void *state)
{
    lzma_end(state);
    g_free(state);
}

static void *gzip_create(void)
{
    enum { EXPECT_GZIP_HEADER = 16 };
    z_stream *stream = g_new0(z_stream, 1);
    if (inflateInit2(stream, MAX_WBITS + EXPECT_GZIP_HEADER) != Z_OK)
        g_clear_pointer(&stream, g_free);
    return stream;
}

static enum decoded gzip_step(void *state, struct flow *flow)
{
    z_stream *stream = state;
    stream->next_in = flow->input;
    stream->avail_in = (uInt)flow->input_size;
    stream->next_out = flow->output;
    stream->avail_out = (uInt)flow->output_size;
    int result = inflate(stream, Z_NO_FLUSH);
    advance(flow, flow->input_size - stream->avail_in, flow->output_size - stream->avail_out);
    if (result == Z_STREAM_END)
        return inflateReset(stream) == Z_OK ? DECODED_WHOLE : DECODED_BAD;
    return result == Z_OK || result == Z_BUF_ERROR ? DECODED_SOME : DECODED_BAD;
}

static void gzip_destroy(void *state)
{
    inflateEnd(state);
    g_free(state);
}

const struct decoder decoder_plain = {"plain", plain_create, plain_step, g_free};
static const struct decoder zstd = {"zstd", zstd_create, zstd_step, zstd_destroy};
static const struct decoder lz4 = {"lz4", lz4_create, lz4_step, lz4_destroy};
static const struct decoder xz = {"xz", xz_create, xz_step, xz_destroy};
static const struct decoder gzip = {"gzip", gzip_create, gzip_step, gzip_destroy};

const struct decoder *decoder_for(const uint8_t *start, size_t size)
{
    static const struct {
        char magic[DECODER_MAGIC_SIZE];
        const struct decoder *decoder;
    } formats[] = {
        {"\x28\xb5\x2f\xfd", &zstd}, {"\x50\x2a\x4d\x18", &zstd}, /* the skippable frame that pzstd starts
                                                                     with */
        {"\x04\x22\x4d\x18", &lz4},  {"\xfd\x37\x7a\x58\x5a", &xz}, {"\x1f\x8b", &gzip},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        size_t length = strlen(formats[i].magic);
        if (size >= length && memcmp(start, formats[i].magic, length) == 0)
            return formats[i].decoder;
    }
    return &decoder_plain;
}

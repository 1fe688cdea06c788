/* The formats that a core may be compressed in, behind one streaming interface. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { DECODER_MAGIC_SIZE = 6, DECODER_MEMORY_LOG = 28 /* a stream that needs more memory is refused */ };

/* What is left of the input and of the room for output.  A step moves both on. */
struct flow {
    const uint8_t *input;
    size_t input_size;
    uint8_t *output;
    size_t output_size;
};

enum decoded {
    DECODED_SOME,  /* the stream goes on */
    DECODED_WHOLE, /* the input may end here, or another stream may follow */
    DECODED_BAD,
    DECODED_TOO_BIG, /* over the memory limit */
};

struct decoder {
    const char *name;
    void *(*create)(void); /* NULL for lack of memory */
    enum decoded (*step)(void *state, struct flow *flow);
    void (*destroy)(void *state);
};

/* The decoder for a file that starts with these bytes; `decoder_plain` copies. */
const struct decoder *decoder_for(const uint8_t *start, size_t size);
extern const struct decoder decoder_plain;

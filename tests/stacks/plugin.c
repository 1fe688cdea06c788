/* Built twice, with frames of different sizes: the same return address then has two different rules. */
#ifndef FRAME_BYTES
#define FRAME_BYTES 200
#endif

int plugin_call(int (*function)(void));

int plugin_call(int (*function)(void))
{
    volatile char frame[FRAME_BYTES];
    frame[0] = 0;
    return function() + frame[0];
}

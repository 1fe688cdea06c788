/* Reads a stack out of the depot when it is first asked for. */
#include "cli/heaps/reader.h"
#include "libmcheck/rt/unwind/stack_layout.h"

static bool read_node(const struct target *target, uint64_t depot, uint32_t number, struct stack_node *node)
{
    uint64_t chunk,
        slot = depot + offsetof(struct stack_depot, node_chunks) + number / STACK_CHUNK_NODES * sizeof chunk;
    return number / STACK_CHUNK_NODES < STACK_CHUNKS && target_word(target, slot, &chunk) &&
           target_read(target, chunk + number % STACK_CHUNK_NODES * sizeof *node, node, sizeof *node) &&
           node->number == number && node->inner < number;
}

GArray *mcheck_read_stack(const struct target *target, uint64_t depot, uint32_t number)
{
    GArray *stack = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    uint32_t version;
    if (!target_read(target, depot, &version, sizeof version) || version != STACK_LAYOUT_VERSION)
        return stack;
    for (struct stack_node node; number != 0; number = node.inner) {
        if (stack->len == STACK_MAX_DEPTH || !read_node(target, depot, number, &node))
            return g_array_set_size(stack, 0);
        /* A frame of an unloaded module must not take the names of one that has come in its place. */
        uint64_t address = node.address & ~STACK_ADDRESS_RETIRED;
        if (address != node.address && target_module_at(target, address))
            address = node.address;
        g_array_prepend_val(stack, address);
    }
    return stack;
}

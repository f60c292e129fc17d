#include "node/expiry_stream.h"

#include "node/node.h"

/* SCAFFOLD */
#pragma GCC diagnostic ignored "-Wunused-parameter"
void expiry_stream_observe(struct node *node, const struct change *change) {
}
void expiry_stream_append(struct node *node) {
}

#include "node/tracking.h"

#include "node/node.h"

/* SCAFFOLD */
#pragma GCC diagnostic ignored "-Wunused-parameter"
void tracking_init(struct node *node) {
}
void tracking_destroy(struct node *node) {
}
void tracking_stop(struct client *client) {
}
void tracking_note_call(const struct call *call) {
}
void tracking_observe(struct node *node, const struct change *change) {
}
void tracking_publish(struct node *node) {
}
struct mono_time tracking_step(struct node *node) {
    return MONO_NEVER;
}

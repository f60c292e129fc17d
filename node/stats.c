#include "node/stats.h"

#include "node/node.h"

/* SCAFFOLD */
#pragma GCC diagnostic ignored "-Wunused-parameter"
void stats_init(struct node *node) {
    node->stats.started_at_unix = node->host->wall_ms(node->host) / 1000;
}
void stats_destroy(struct node *node) {
}
void stats_reset(struct node *node) {
}
struct mono_time stats_step(struct node *node) {
    return MONO_NEVER;
}
void stats_note_lap(struct node *node, struct catalog_entry *const *entries, size_t count, int64_t elapsed) {
}
void stats_note_duration(const struct call *call, int64_t elapsed) {
}
void stats_note_error(const struct call *call, size_t reply_start, bool rejected) {
}

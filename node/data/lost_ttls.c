#include "node/data/lost_ttls.h"

#include "node/node.h"

void lost_ttls_observe(struct node *node, const struct change *change) {
    if (change->cause == CAUSE_SYNC || !role_is_primary(&node->role)) return;
    struct key key =
        change->kind == CHANGE_RENAME ? keyspace_rename_target(&node->copy.keyspace, change) : change->key;
    change_encode(&node->lost_ttls.noted, &(struct change){CHANGE_TOUCH, .key = key});
    node->has_follow_ups = true;
}

void lost_ttls_count(struct node *node) {
    struct lost_ttls *lost = &node->lost_ttls;
    const struct keyspace *keyspace = &node->copy.keyspace;
    struct change change;
    for (struct slice rest = buffer_slice(&lost->noted); change_decode(&rest, &change);) {
        struct key key = keyspace_key(keyspace, change.key.database, change.key.name);
        const struct entry *entry = keyspace_find_stored(keyspace, key, &(struct item){0});
        if (!entry || entry->has_deadline) continue;
        if (!lost->prefixes) lost->prefixes = memory_allocate(lost->noted.memory, sizeof *lost->prefixes);
        prefixes_add_key(lost->prefixes, key.name, &(struct figures){.keys = 1});
        lost->total++;
    }
    client_recycle(&lost->noted);
}

void lost_ttls_forget(struct lost_ttls *lost) {
    if (lost->prefixes) memory_free(lost->noted.memory, lost->prefixes, sizeof *lost->prefixes);
    buffer_release(&lost->noted);
    *lost = (struct lost_ttls){.noted = lost->noted};
}

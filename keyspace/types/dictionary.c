#include "keyspace/types/dictionary.h"

/* SCAFFOLD */
size_t dictionary_count(const struct entry *entry, struct shard_time now) {
    (void)entry;
    (void)now;
    return 0;
}
const struct value_class set_class = {"set"}, sorted_set_class = {"zset"}, hash_class = {"hash"};
struct shard_time dictionary_earliest_deadline(const struct entry *entry) {
    (void)entry;
    return NO_DEADLINE;
}
bool dictionary_is_all_dead(const struct entry *entry, struct shard_time now) {
    (void)entry;
    (void)now;
    return false;
}
void dictionary_list_dead(const struct entry *entry, struct shard_time now, size_t most,
                          struct buffer *names) {
    (void)entry;
    (void)now;
    (void)most;
    (void)names;
}

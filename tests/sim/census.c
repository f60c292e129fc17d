#include "tests/sim/census.h"

#include "cluster/sharding.h"
#include "keyspace/digest.h"
#include "keyspace/types/stream.h"
#include "tests/sim/sim.h"

#include <xxhash.h>

struct walk {
    const struct machine *machine;
    const struct slot_range *slots;
    uint16_t database;
    struct census census;
};

static void add_field(void *context, const struct element *field) {
    uint64_t name = value_digest_word(field->deadline.ms != NO_DEADLINE.ms, field->name);
    *(uint64_t *)context += value_digest_word(name, field->value);
}

static uint64_t timeless_digest(const struct entry *entry) {
    uint64_t digest = 0;
    if (entry->type == VALUE_HASH) {
        dictionary_each(entry, DICTIONARY_STORED, add_field, &digest);
    } else if (entry->type == VALUE_STREAM) {
        const struct stream *stream = stream_of(entry);
        digest = XXH3_64bits_withSeed(&stream->history, sizeof stream->history, stream->object.count);
    } else {
        digest = digest_of_value(entry);
    }
    return digest;
}

static bool has_dead_part(const struct entry *entry, struct shard_time now) {
    return entry_is_dead(entry, now) ||
           (entry->type == VALUE_HASH &&
            dictionary_count(entry, now) < dictionary_count(entry, DICTIONARY_STORED));
}

static void count_entry(void *context, struct entry *entry) {
    struct walk *walk = context;
    const struct keyspace *keyspace = &walk->machine->node->copy.keyspace;
    struct slice key = entry_key(entry);
    uint16_t slot = keyspace->slots ? slot_of_key(keyspace->slots, key) : SLOT_LOCAL;
    if (walk->slots && !slot_range_has(*walk->slots, slot)) return;

    uint64_t value = walk->slots ? timeless_digest(entry) : digest_of_value(entry);
    uint64_t deadline = walk->slots ? entry->has_deadline : (uint64_t)entry_deadline(entry).ms;
    uint64_t seed = XXH3_64bits_withSeed(key.data, key.length, deadline);
    walk->census.digest += XXH3_64bits_withSeed(&value, sizeof value, seed + walk->database);
    walk->census.keys++;
    walk->census.dead += has_dead_part(entry, keyspace->now);
    walk->census.strays += slot != SLOT_LOCAL && sharding_owner(&walk->machine->sim->invariants.latest,
                                                                slot) != machine_shard(walk->machine);
}

static struct census take(struct walk walk) {
    const struct keyspace *keyspace = &walk.machine->node->copy.keyspace;
    for (; walk.database < keyspace->options.database_count; walk.database++) {
        const struct table *table = &keyspace->databases[walk.database].table;
        for (uint64_t cursor = 0; (cursor = table_scan(table, cursor, SEGMENT_BUCKETS, count_entry, &walk));)
            continue;
    }
    return walk.census;
}

struct census census_take(const struct machine *machine) {
    return take((struct walk){machine});
}

struct census census_of_slots(const struct machine *machine, struct slot_range slots) {
    return take((struct walk){machine, &slots});
}

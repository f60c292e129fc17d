#include "deploy/cli/doctor/examination.h"

#include "deploy/cli/info.h"
#include "deploy/cli/system.h"
#include "keyspace/entry.h"

#include <stdlib.h>

enum {
    SAMPLE_KEYS = 2000
};

/* What the visits share. */
struct round {
    struct examination *examination;
    pthread_mutex_t lock;
    const struct stampede *stampede;
    struct prefixes sample; /* Of its keys. */
};

static uint64_t number_at(const redisReply *row, size_t position) {
    return (uint64_t)row->element[position]->integer;
}

/* Also adds them to `total`. */
static bool read_prefixes(const redisReply *rows, struct prefixes *prefixes, struct figures *total) {
    for (size_t i = 0; i < rows->elements; i++) {
        const redisReply *row = rows->element[i];
        if (!reply_has_shape(row, "siiiiii") || row->element[0]->len > PATTERN_MAX) return false;
        struct pattern pattern = {(uint8_t)row->element[0]->len};
        memcpy(pattern.bytes, row->element[0]->str, pattern.length);
        struct figures figures = {number_at(row, 1), number_at(row, 2), number_at(row, 3),
                                  number_at(row, 4), number_at(row, 5), number_at(row, 6)};
        prefixes_add(prefixes, &pattern, &figures);
        figures_add(total, &figures);
    }
    return true;
}

static bool read_leaders(const redisReply *rows, struct leaders *leaders, uint16_t source) {
    for (size_t i = 0; i < rows->elements; i++) {
        const redisReply *row = rows->element[i];
        if (!reply_has_shape(row, "siiiiii") || number_at(row, 5) >= VALUE_TYPES) return false;
        struct leader key = {number_at(row, 1),
                             number_at(row, 2),
                             number_at(row, 3),
                             (uint16_t)number_at(row, 4),
                             source,
                             (uint8_t)number_at(row, 5),
                             number_at(row, 6)};
        memcpy(key.name, row->element[0]->str, MIN(row->element[0]->len, sizeof key.name));
        leaders_offer(leaders, &key);
    }
    return true;
}

static bool read_deadlines(const redisReply *pairs, uint64_t *deadlines) {
    for (size_t i = 0; i + 1 < pairs->elements; i += 2) {
        if (number_at(pairs, i) >= SPANS) return false;
        deadlines[number_at(pairs, i)] += number_at(pairs, i + 1);
    }
    return true;
}

static bool take_inventory(struct patient *patient, struct round *round) {
    struct examination *examination = round->examination;
    struct inventory *inventory = &examination->inventory;
    uint16_t source = (uint16_t)(patient - examination->patients.all);
    for (struct position at = {0}; at.database >= 0;) {
        const redisReply *reply = remote_call(&patient->remote, "MAYFLY INVENTORY %lld %lld %lld",
                                              at.database, at.cursor, (long long)patient->origin);
        if (!patient_took_step(patient, reply, "iiiaaaa", &at)) return false;
        patient->origin = reply->element[2]->integer;
        pthread_mutex_lock(&round->lock);
        bool is_sound = read_prefixes(reply->element[3], &inventory->prefixes, &examination->total) &&
                        read_leaders(reply->element[4], &inventory->biggest, source) &&
                        read_leaders(reply->element[5], &inventory->hottest, source) &&
                        read_deadlines(reply->element[6], inventory->deadlines);
        pthread_mutex_unlock(&round->lock);
        if (!is_sound) return patient_is_strange(patient);
    }
    return true;
}

static bool take_vitals(struct patient *patient) {
    const redisReply *reply = remote_call(&patient->remote, "INFO memory stats");
    if (!reply) return false;
    if (!reply->str) return patient_is_strange(patient);
    const char *info = reply->str, *policy = info_text(info, "maxmemory_policy");
    patient->vitals = (struct vitals){.dataset = info_number(info, "used_memory_dataset"),
                                      .limit = info_number(info, "maxmemory"),
                                      .resident = info_number(info, "used_memory_rss"),
                                      .spare = info_number(info, "allocator_frag_bytes"),
                                      .clients = info_number(info, "mem_clients_normal"),
                                      .lost_ttls = info_number(info, "lost_ttls"),
                                      .evicted = info_number(info, "evicted_keys")};
    size_t length = strspn(policy, "abcdefghijklmnopqrstuvwxyz-");
    memcpy(patient->vitals.policy, policy, MIN(length, sizeof patient->vitals.policy - 1));
    return true;
}

static bool add_rows(struct patient *patient, struct round *round, const redisReply *rows,
                     struct prefixes *prefixes, struct figures *total) {
    pthread_mutex_lock(&round->lock);
    bool is_sound = read_prefixes(rows, prefixes, total);
    pthread_mutex_unlock(&round->lock);
    return is_sound || patient_is_strange(patient);
}

static bool examine_one(struct patient *patient, void *context) {
    struct round *round = context;
    if (!take_vitals(patient)) return false;
    const redisReply *lost = remote_call(&patient->remote, "MAYFLY LOST-TTLS");
    return lost && add_rows(patient, round, lost, &round->examination->lost, &(struct figures){0}) &&
           take_inventory(patient, round);
}

/* Keys lie in the order of their hashes, so the first are a fair sample. */
static bool sample_stampede(struct patient *patient, void *context) {
    struct round *round = context;
    struct figures seen = {0};
    for (struct position at = {0}; at.database >= 0 && seen.keys < SAMPLE_KEYS;) {
        const redisReply *reply = remote_call(
            &patient->remote, "MAYFLY INVENTORY %lld %lld %lld %d %d", at.database, at.cursor,
            (long long)patient->origin, (int)round->stampede->first_span, (int)round->stampede->last_span);
        if (!patient_took_step(patient, reply, "iiia", &at) ||
            !add_rows(patient, round, reply->element[3], &round->sample, &seen))
            return false;
    }
    return true;
}

static struct pattern commonest(struct prefixes *sample) {
    struct prefix best = {{1, "*"}};
    prefixes_settle(sample);
    for (size_t i = 0; i < sample->count; i++)
        if (sample->rows[i].figures.keys > best.figures.keys) best = sample->rows[i];
    return best.pattern;
}

void examine(struct examination *examination) {
    struct mono_time began = now();
    struct round round = {examination, PTHREAD_MUTEX_INITIALIZER};
    patients_visit(&examination->patients, examine_one, &round);
    prefixes_settle(&examination->inventory.prefixes);
    prefixes_settle(&examination->lost);

    examination->stampede_count = stampedes_find(examination->inventory.deadlines, examination->stampedes);
    for (size_t i = 0; i < examination->stampede_count; i++) {
        round.stampede = &examination->stampedes[i];
        memset(&round.sample, 0, sizeof round.sample);
        patients_visit(&examination->patients, sample_stampede, &round);
        examination->stampedes[i].pattern = commonest(&round.sample);
    }
    examination->duration = mono_since(now(), began);
}

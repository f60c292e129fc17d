/* deploy/cli/drill/journal.h: every key's story. It hands out the next writes and reads, and judges the
 * replies. Keys are numbered from 0. Any thread may call it. */
#pragma once

#include "deploy/cli/drill/judge.h"
#include "keyspace/base/buffer.h"
#include "keyspace/base/random.h"

#include <pthread.h>

struct write {
    size_t key;
    enum plot plot;
    bool is_second;
};

struct journal {
    pthread_mutex_t lock;
    struct memory memory;
    struct buffer entries;
    size_t next_sequel; /* Keys before it get no further write. */
    size_t latest[64];  /* The keys of the last acknowledged writes, in a ring. */
    size_t acked_count;
    struct random random;
};

void journal_init(struct journal *journal, uint64_t seed);
void journal_destroy(struct journal *journal);
size_t journal_key_count(struct journal *journal);

/* From here on it counts as sent. If it fails, just drop it. */
struct write journal_next_write(struct journal *journal, struct mono_time now);
void journal_acknowledge(struct journal *journal, struct write write, struct mono_time now);

/* A key that has just changed or is about to expire, most likely. It may not have been written yet. */
size_t journal_next_read(struct journal *journal);
/* A key that is lost or resurrected counts once, and is not judged again. */
enum finding journal_judge(struct journal *journal, size_t key, const struct sighting *sighting);

#include "deploy/cli/drill/journal.h"

/* Long enough for a key's first write to be on every node, so that a fault can undo the second alone. */
#define SEQUEL_DELAY (100 * MILLISECOND)

enum {
    RECENT_KEYS = 2000
};

struct entry {
    struct story story;
    struct mono_time begun_at;
    bool is_condemned;
};

static size_t entry_count(const struct journal *journal) {
    return journal->entries.length / sizeof(struct entry);
}

static struct entry *entry_at(const struct journal *journal, size_t key) {
    return (struct entry *)(void *)journal->entries.data + key;
}

void journal_init(struct journal *journal, uint64_t seed) {
    *journal =
        (struct journal){PTHREAD_MUTEX_INITIALIZER, .entries.memory = &journal->memory, .random = {seed}};
}

void journal_destroy(struct journal *journal) {
    buffer_release(&journal->entries);
}

size_t journal_key_count(struct journal *journal) {
    pthread_mutex_lock(&journal->lock);
    size_t count = entry_count(journal);
    pthread_mutex_unlock(&journal->lock);
    return count;
}

static struct write choose_write(struct journal *journal, struct mono_time now) {
    while (journal->next_sequel < entry_count(journal) &&
           mono_since(now, entry_at(journal, journal->next_sequel)->begun_at) >= SEQUEL_DELAY) {
        size_t key = journal->next_sequel++;
        struct story *story = &entry_at(journal, key)->story;
        bool has_sequel = story->plot == PLOT_OVERWRITTEN || story->plot == PLOT_DELETED;
        if (!has_sequel || !mono_before(story->acked_at[0], MONO_NEVER)) continue;
        story->sent = 2;
        return (struct write){key, story->plot, true};
    }
    size_t key = entry_count(journal);
    struct entry entry = {{(enum plot)(key % PLOT_COUNT), 1, {MONO_NEVER, MONO_NEVER}}, now};
    buffer_append(&journal->entries, (struct slice){(const char *)&entry, sizeof entry});
    return (struct write){key, entry.story.plot, false};
}

struct write journal_next_write(struct journal *journal, struct mono_time now) {
    pthread_mutex_lock(&journal->lock);
    struct write write = choose_write(journal, now);
    pthread_mutex_unlock(&journal->lock);
    return write;
}

void journal_acknowledge(struct journal *journal, struct write write, struct mono_time now) {
    pthread_mutex_lock(&journal->lock);
    entry_at(journal, write.key)->story.acked_at[write.is_second] = now;
    journal->latest[journal->acked_count++ % COUNT_OF(journal->latest)] = write.key;
    pthread_mutex_unlock(&journal->lock);
}

size_t journal_next_read(struct journal *journal) {
    pthread_mutex_lock(&journal->lock);
    size_t count = entry_count(journal);
    size_t key = count > 0 && random_below(&journal->random, 2)
                     ? count - 1 - random_below(&journal->random, MIN(count, RECENT_KEYS))
                     : journal->latest[random_below(&journal->random, COUNT_OF(journal->latest))];
    pthread_mutex_unlock(&journal->lock);
    return key;
}

enum finding journal_judge(struct journal *journal, size_t key, const struct sighting *sighting) {
    pthread_mutex_lock(&journal->lock);
    enum finding finding = FINDING_NONE;
    if (key < entry_count(journal) && !entry_at(journal, key)->is_condemned) {
        struct entry *entry = entry_at(journal, key);
        finding = judge(&entry->story, sighting);
        entry->is_condemned = finding == FINDING_LOST_WRITE || finding == FINDING_RESURRECTED_KEY;
    }
    pthread_mutex_unlock(&journal->lock);
    return finding;
}

/* Findings about single keys. */
#include "deploy/cli/doctor/diagnosis.h"
#include "deploy/cli/doctor/wording.h"
#include "keyspace/types/value.h"

#define BIG_BYTES (4 * MIB)

enum {
    BIG_PERCENT = 2,
    BIG_KEYS_REPORTED = 3,
    HOT_FREQUENCY = 50, /* About ten thousand recent uses, at the default lfu-log-factor. */
};

static struct line node_of(const struct examination *examination, const struct leader *key) {
    struct line node = line_of("%s", patient_name(&examination->patients.all[key->source]).text);
    if (key->database > 0) line_add(&node, ", after SELECT %u", key->database);
    return node;
}

static void check_size(struct diagnosis *diagnosis, const struct leader *key) {
    unsigned share = percent(key->bytes, diagnosis->examination->total.bytes);
    if (key->bytes < BIG_BYTES || share < BIG_PERCENT) return;
    struct line name = quoted_key(key);
    struct finding finding = {"big-key", SEVERITY_WARNING, key->bytes,
                              line_of("%s is one %s of %s, %u%% of the data%s.", name.text,
                                      value_classes[key->type]->name, in_bytes(key->bytes).text, share,
                                      key->has_deadline ? "" : ", and has no TTL"),
                              .nodes = node_of(diagnosis->examination, key)};
    if (key->type == VALUE_LIST) {
        finding.advice = line_of("See whether its reader has stopped. This drops all but its first 100,000.");
        finding.command = line_of("LTRIM %s 0 99999", name.text);
    } else if (key->type == VALUE_STREAM) {
        finding.advice = line_of("Add to it with MAXLEN. This drops all but its latest 100,000 entries.");
        finding.command = line_of("XTRIM %s MAXLEN 100000", name.text);
    } else {
        finding.advice =
            line_of("Split it into keys that can expire apart. If it can be made again, delete it.");
        finding.command = line_of("UNLINK %s", name.text);
    }
    if (key->name_length > LEADER_NAME_MAX) finding.command = finding.nodes = (struct line){""};
    diagnosis_add(diagnosis, &finding);
}

/* Counts grow with the root of the uses, so twice the count is about four times the load. */
static void check_heat(struct diagnosis *diagnosis, const struct leaders *hottest) {
    const struct leader *key = &hottest->keys[0];
    uint64_t others = hottest->count == LEADERS_MAX ? hottest->keys[LEADERS_MAX - 1].score : 0;
    if (hottest->count == 0 || key->score < MAX(HOT_FREQUENCY, 2 * others)) return;
    diagnosis_add(diagnosis, &(struct finding){
                                 "hot-key",
                                 SEVERITY_NOTE,
                                 key->bytes,
                                 line_of("%s is used far more often than most keys.", quoted_key(key).text),
                                 {"If those are reads, turn on your client library's local cache, which "
                                  "uses CLIENT TRACKING, or read it from the replicas."}});
}

void diagnose_keys(struct diagnosis *diagnosis) {
    const struct inventory *inventory = &diagnosis->examination->inventory;
    for (size_t i = 0; i < MIN(inventory->biggest.count, BIG_KEYS_REPORTED); i++)
        check_size(diagnosis, &inventory->biggest.keys[i]);
    check_heat(diagnosis, &inventory->hottest);
}

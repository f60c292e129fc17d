/* deploy/cli/doctor/patients.h: whom the doctor visits: a single server, or each shard's primary. */
#pragma once

#include "deploy/cli/survey.h"

/* From INFO. */
struct vitals {
    uint64_t dataset, limit, resident, spare, clients, lost_ttls, evicted;
    char policy[32];
};

struct patient {
    struct remote remote;
    bool has_failed; /* The remote's `problem` says why. It is not visited again. */
    int64_t origin;  /* The reading of its shard's clock from which deadlines are counted. */
    struct vitals vitals;
};

struct patients {
    size_t count;
    struct patient all[MEMBERS_MAX];
};

/* Where a walk over a node's keys goes next. Start one zeroed. */
struct position {
    long long database; /* Negative at the end. */
    long long cursor;
};

void patients_find(struct patients *patients, const struct survey *survey);
void patients_leave(struct patients *patients);
size_t patients_failed(const struct patients *patients);

/* Visits all at once, each on a thread of its own. A visit that returns false has set the problem. */
void patients_visit(struct patients *patients, bool (*visit)(struct patient *patient, void *context),
                    void *context);

/* Whether `reply` is an array with one element for each letter: i an integer, s a string, a an array. */
bool reply_has_shape(const redisReply *reply, const char *shape);
/* Sets the problem for a reply of the wrong shape, and returns false. */
bool patient_is_strange(struct patient *patient);
/* Checks the reply to a step of a walk, which may be NULL, and moves on. */
MUST_USE bool patient_took_step(struct patient *patient, const redisReply *reply, const char *shape,
                                struct position *position);

static inline struct address_text patient_name(const struct patient *patient) {
    return address_format(&patient->remote.address);
}

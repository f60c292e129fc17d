#include "deploy/cli/doctor/treatment.h"

#include <stdatomic.h>

struct treatment {
    const char *rule;
    atomic_uint_fast64_t changed;
};

static bool treat_one(struct patient *patient, void *context) {
    struct treatment *treatment = context;
    if (!remote_call(&patient->remote, "CONFIG SET ttl-rule %s%s", "add ", treatment->rule)) return false;
    for (struct position at = {0}; at.database >= 0;) {
        const redisReply *reply = remote_call(&patient->remote, "MAYFLY ENFORCE %lld %lld %s", at.database,
                                              at.cursor, treatment->rule);
        if (!patient_took_step(patient, reply, "iii", &at)) return false;
        treatment->changed += (uint64_t)reply->element[2]->integer;
    }
    return true;
}

uint64_t treat(struct patients *patients, const char *rule) {
    struct treatment treatment = {rule};
    patients_visit(patients, treat_one, &treatment);
    return treatment.changed;
}

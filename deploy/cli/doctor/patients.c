#include "deploy/cli/doctor/patients.h"

#include "deploy/cli/system.h"

void patients_find(struct patients *patients, const struct survey *survey) {
    patients->count = 0;
    for (const struct standing *member = survey->members; member < survey->members + survey->member_count;
         member++) {
        if (member->listing.duty != DUTY_PRIMARY) continue;
        patients->all[patients->count++] =
            member->probe ? (struct patient){survey_remote(survey, member, 0)}
                          : (struct patient){
                                {member->listing.address, .problem = line_of("%s", member->silence)}, true};
    }
    for (size_t i = 0; patients->count == 0 && i < survey->probe_count; i++) {
        const struct remote *remote = &survey->probes[i].remote;
        if (strstr(remote->problem.text, "this is a single server"))
            patients->all[patients->count++] = (struct patient){{remote->address, survey->access}};
    }
}

void patients_leave(struct patients *patients) {
    for (size_t i = 0; i < patients->count; i++) remote_close(&patients->all[i].remote);
}

size_t patients_failed(const struct patients *patients) {
    size_t count = 0;
    for (size_t i = 0; i < patients->count; i++) count += patients->all[i].has_failed;
    return count;
}

struct visit {
    struct patient *patient;
    bool (*run)(struct patient *patient, void *context);
    void *context;
    pthread_t thread;
};

static void *make_visit(void *argument) {
    const struct visit *visit = argument;
    visit->patient->has_failed = !visit->run(visit->patient, visit->context);
    return NULL;
}

void patients_visit(struct patients *patients, bool (*visit)(struct patient *patient, void *context),
                    void *context) {
    struct visit visits[MEMBERS_MAX];
    size_t count = 0;
    for (struct patient *patient = patients->all; patient < patients->all + patients->count; patient++) {
        if (patient->has_failed) continue;
        visits[count] = (struct visit){patient, visit, context};
        visits[count].thread = thread_start(make_visit, &visits[count]);
        count++;
    }
    while (count > 0) pthread_join(visits[--count].thread, NULL);
}

bool reply_has_shape(const redisReply *reply, const char *shape) {
    /* A later server may add elements. */
    if (reply->type != REDIS_REPLY_ARRAY || reply->elements < strlen(shape)) return false;
    for (size_t i = 0; shape[i]; i++) {
        int type = shape[i] == 'i'   ? REDIS_REPLY_INTEGER
                   : shape[i] == 's' ? REDIS_REPLY_STRING
                                     : REDIS_REPLY_ARRAY;
        if (reply->element[i]->type != type) return false;
    }
    return true;
}

bool patient_is_strange(struct patient *patient) {
    return fail_with(&patient->remote.problem, "its reply makes no sense to this version of the tool");
}

bool patient_took_step(struct patient *patient, const redisReply *reply, const char *shape,
                       struct position *position) {
    if (!reply) return false;
    if (!reply_has_shape(reply, shape)) return patient_is_strange(patient);
    *position = (struct position){reply->element[0]->integer, reply->element[1]->integer};
    return true;
}

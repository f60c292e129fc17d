/* mayfly doctor */
#include "deploy/cli/doctor/report.h"
#include "deploy/cli/doctor/treatment.h"
#include "deploy/cli/doctor/wording.h"
#include "deploy/cli/health.h"
#include "deploy/cli/subcommands.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>

static bool any_answered(const struct patients *patients) {
    return patients_failed(patients) < patients->count;
}

static void report(const struct options *options, struct examination *examination) {
    examine(examination);
    if (!any_answered(&examination->patients)) return;
    struct diagnosis diagnosis;
    diagnose(&diagnosis, examination);
    if (options->json) {
        print_json(report_as_json(&diagnosis), 2);
    } else {
        report_as_text(&diagnosis);
    }
}

static void add_rule(const struct options *options, struct patients *patients) {
    uint64_t changed = treat(patients, options->rule);
    if (!any_answered(patients)) return;
    if (options->json) {
        print_json(
            json_pack("{sI so}", "keys_changed", (json_int_t)changed, "failures", report_failures(patients)),
            2);
    } else {
        printf("The rule is in force%s, and %s stored keys got a new deadline.\n"
               "To keep it through a restart, run CONFIG REWRITE on each node, or add this to their files:\n"
               "    ttl-rule add %s\n",
               patients_failed(patients) > 0 ? " on some shards" : "", in_digits(changed).text,
               line_of("%s", options->rule).text);
    }
}

int run_doctor(const struct options *options, struct survey *survey) {
    struct examination *examination = memory_or_abort(calloc(1, sizeof *examination));
    struct patients *patients = &examination->patients;
    patients_find(patients, survey);
    if (patients->count == 0) {
        warnx("%s", health_line(health_of(survey)).text);
    } else if (options->rule) {
        add_rule(options, patients);
    } else {
        report(options, examination);
    }
    for (const struct patient *patient = patients->all; patient < patients->all + patients->count; patient++)
        if (patient->has_failed) warnx("%s: %s", patient_name(patient).text, patient->remote.problem.text);
    int status = patients->count == 0            ? EXIT_NO_CLUSTER
                 : patients_failed(patients) > 0 ? EXIT_FAILURE
                                                 : EXIT_SUCCESS;
    patients_leave(patients);
    free(examination);
    return status;
}

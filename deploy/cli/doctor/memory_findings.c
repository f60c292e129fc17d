/* Findings about memory as a whole. Each is worded for the worst node, and lists all that show it. */
#include "deploy/cli/doctor/diagnosis.h"
#include "deploy/cli/doctor/wording.h"

#include <inttypes.h>

#define WORTH_MENTION (32 * MIB)

enum {
    FULL_PERCENT = 80
};

typedef bool memory_check(const struct vitals *vitals, const struct figures *total, struct finding *finding);

static uint64_t megabytes(uint64_t bytes) {
    return (bytes + MIB - 1) / MIB;
}

static bool is_full(const struct vitals *vitals) {
    return percent(vitals->dataset, vitals->limit) >= FULL_PERCENT;
}

static bool can_evict(const struct vitals *vitals, const struct figures *total) {
    return strstr(vitals->policy, "allkeys") ||
           (strstr(vitals->policy, "volatile") && total->lasting_bytes < total->bytes / 2);
}

static struct line fullness(const struct vitals *vitals) {
    return line_of("The data takes %s of maxmemory's %s", in_bytes(vitals->dataset).text,
                   in_bytes(vitals->limit).text);
}

static bool check_refusal(const struct vitals *vitals, const struct figures *total, struct finding *finding) {
    if (!is_full(vitals) || can_evict(vitals, total)) return false;
    *finding =
        (struct finding){"memory-limit",
                         SEVERITY_CRITICAL,
                         vitals->dataset,
                         fullness(vitals),
                         {"If every key can be made again, let the node evict. If not, raise maxmemory."},
                         {"CONFIG SET maxmemory-policy allkeys-adaptive"}};
    if (strstr(vitals->policy, "volatile")) {
        line_add(&finding->problem,
                 ", and %s may evict only the %u%% that has a TTL. After that, writes fail.", vitals->policy,
                 percent(total->bytes - total->lasting_bytes, total->bytes));
    } else {
        line_add(&finding->problem, ". Under %s, writes fail at the limit.", vitals->policy);
    }
    return true;
}

static bool check_eviction(const struct vitals *vitals, const struct figures *total,
                           struct finding *finding) {
    if (!is_full(vitals) || !can_evict(vitals, total)) return false;
    *finding = (struct finding){
        "eviction",
        SEVERITY_NOTE,
        vitals->dataset,
        fullness(vitals),
        {"That is normal for a cache. If it misses too often, and the machine has room, give it more."},
        line_of("CONFIG SET maxmemory %" PRIu64 "mb", megabytes(vitals->limit + vitals->limit / 2))};
    line_add(&finding->problem, ", and %s has evicted %s keys.", vitals->policy,
             in_digits(vitals->evicted).text);
    return true;
}

static bool check_limit(const struct vitals *vitals, const struct figures *total, struct finding *finding) {
    (void)total;
    if (vitals->limit > 0 || vitals->dataset < WORTH_MENTION) return false;
    *finding =
        (struct finding){"no-limit",
                         SEVERITY_NOTE,
                         vitals->dataset,
                         {"There is no maxmemory, so the data can grow until the system kills the node."},
                         {"Set a limit that the machine has room for. This one is twice today's data."},
                         line_of("CONFIG SET maxmemory %" PRIu64 "mb", megabytes(2 * vitals->dataset))};
    return true;
}

static bool check_fragmentation(const struct vitals *vitals, const struct figures *total,
                                struct finding *finding) {
    (void)total;
    if (vitals->spare < MAX(vitals->dataset / 4, WORTH_MENTION)) return false;
    *finding = (struct finding){
        "fragmentation",
        SEVERITY_WARNING,
        vitals->spare,
        line_of("%s lie free between %s of data, as after many deletions or a shift in value sizes.",
                in_bytes(vitals->spare).text, in_bytes(vitals->dataset).text),
        {"The node gives that back by itself, in slices. To hurry it:"},
        {"MEMORY PURGE"}};
    return true;
}

static bool check_clients(const struct vitals *vitals, const struct figures *total, struct finding *finding) {
    (void)total;
    uint64_t fair = MAX(vitals->dataset / 4, WORTH_MENTION);
    if (vitals->clients <= fair) return false;
    *finding = (struct finding){
        "client-buffers",
        SEVERITY_WARNING,
        vitals->clients,
        line_of("Clients' buffers take %s, on top of the data.", in_bytes(vitals->clients).text),
        {"CLIENT LIST shows whose they are. A limit closes the largest."},
        line_of("CONFIG SET maxmemory-clients %" PRIu64 "mb", megabytes(fair))};
    return true;
}

void diagnose_memory(struct diagnosis *diagnosis) {
    static memory_check *const checks[] = {check_refusal, check_eviction, check_limit, check_fragmentation,
                                           check_clients};
    const struct patients *patients = &diagnosis->examination->patients;
    for (size_t i = 0; i < COUNT_OF(checks); i++) {
        struct finding worst = {0}, finding;
        struct line nodes = {""};
        for (const struct patient *patient = patients->all; patient < patients->all + patients->count;
             patient++) {
            if (!checks[i](&patient->vitals, &diagnosis->examination->total, &finding)) continue;
            line_list(&nodes, patient_name(patient).text);
            if (finding.bytes >= worst.bytes) worst = finding;
        }
        worst.nodes = nodes;
        if (worst.kind) diagnosis_add(diagnosis, &worst);
    }
}

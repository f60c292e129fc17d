#include "deploy/cli/doctor/diagnosis.h"

#include "deploy/cli/doctor/wording.h"

const char *const severity_names[] = {
    [SEVERITY_CRITICAL] = "critical", [SEVERITY_WARNING] = "warning", [SEVERITY_NOTE] = "note"};

static bool outranks(const struct finding *a, const struct finding *b) {
    return a->severity != b->severity ? a->severity < b->severity : a->bytes > b->bytes;
}

void diagnosis_add(struct diagnosis *diagnosis, const struct finding *finding) {
    struct finding *findings = diagnosis->findings;
    if (diagnosis->count == FINDINGS_MAX && !outranks(finding, &findings[FINDINGS_MAX - 1])) return;
    size_t at = diagnosis->count < FINDINGS_MAX ? diagnosis->count++ : FINDINGS_MAX - 1;
    for (; at > 0 && outranks(finding, &findings[at - 1]); at--) findings[at] = findings[at - 1];
    findings[at] = *finding;
}

static struct line verdict_on(const struct examination *examination) {
    const struct patients *patients = &examination->patients;
    const struct figures *total = &examination->total;
    unsigned fullest = 0;
    bool has_limit = false;
    for (size_t i = 0; i < patients->count; i++) {
        const struct vitals *vitals = &patients->all[i].vitals;
        fullest = MAX(fullest, percent(vitals->dataset, vitals->limit));
        has_limit |= vitals->limit > 0;
    }
    struct line verdict = {""};
    if (has_limit)
        line_add(&verdict, "%s is at %u%% of maxmemory. ",
                 patients->count > 1 ? "The fullest shard" : "Memory", fullest);
    line_add(&verdict, "%s keys take %s", in_digits(total->keys).text, in_bytes(total->bytes).text);
    if (total->lasting_keys > 0)
        line_add(&verdict, "; %s have no TTL, and hold %u%% of that", in_digits(total->lasting_keys).text,
                 percent(total->lasting_bytes, total->bytes));
    line_add(&verdict, "%s.", total->keys > 0 && total->lasting_keys == 0 ? ", and all have a TTL" : "");
    return verdict;
}

void diagnose(struct diagnosis *diagnosis, const struct examination *examination) {
    *diagnosis = (struct diagnosis){examination, verdict_on(examination)};
    diagnose_memory(diagnosis);
    diagnose_ttls(diagnosis);
    diagnose_keys(diagnosis);
}

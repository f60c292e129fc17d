/* deploy/cli/doctor/diagnosis.h: what is wrong, worst first, and what mends it. */
#pragma once

#include "deploy/cli/doctor/examination.h"

enum {
    FINDINGS_MAX = 12
};

enum severity {
    SEVERITY_CRITICAL, /* Writes are refused, or soon will be. */
    SEVERITY_WARNING,
    SEVERITY_NOTE,
};

extern const char *const severity_names[];

struct finding {
    const char *kind;
    enum severity severity;
    uint64_t bytes; /* At stake. They order the findings of one severity. */
    struct line problem, advice;
    struct line command; /* Empty if only the application can mend it. */
    struct line nodes;   /* Those on which redis-cli is to run the command. Empty: it is for a shell. */
};

struct diagnosis {
    const struct examination *examination;
    struct line verdict;
    size_t count;
    struct finding findings[FINDINGS_MAX];
};

void diagnose(struct diagnosis *diagnosis, const struct examination *examination);

/* For its parts. The least of more than FINDINGS_MAX is dropped. */
void diagnosis_add(struct diagnosis *diagnosis, const struct finding *finding);
void diagnose_memory(struct diagnosis *diagnosis);
void diagnose_ttls(struct diagnosis *diagnosis);
void diagnose_keys(struct diagnosis *diagnosis);

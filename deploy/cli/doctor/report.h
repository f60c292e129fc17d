/* deploy/cli/doctor/report.h: prints a diagnosis, and then the figures behind it. */
#pragma once

#include "deploy/cli/doctor/diagnosis.h"

#include <jansson.h>

void report_as_text(const struct diagnosis *diagnosis);
json_t *report_as_json(const struct diagnosis *diagnosis);
json_t *report_failures(const struct patients *patients);

/* What the Sentinel port has announced. That lags a switchover on purpose, so as to raise no alarm. */
#include "node/clients/published.h"
#include "node/metrics/rows.h"

static bool knows_primary(const struct reading *reading) {
    return reading->node->sentinel.announced.count > 0;
}

static int64_t primary_count(const struct reading *reading) {
    return knows_primary(reading);
}

static void describe_primary(const struct reading *reading, struct buffer *text) {
    const struct survey *survey = &reading->node->sentinel.announced;
    const struct instance *primary = survey->instances;
    buffer_printf(text, "name=%s,status=%s,address=%s:%u,slaves=%zu,sentinels=%zu",
                  reading->node->config.sentinel_master_name, primary->down ? "sdown" : "ok",
                  published_address(reading->published_host, primary->address).host, primary->address.port,
                  survey_count(survey, INSTANCE_SLAVE), survey_count(survey, INSTANCE_SENTINEL) + 1);
}

static const struct metric sentinel[] = {
    {GAUGE("sentinel_masters", NULL, UNIT_NONE), "1 once a primary is known", .number = primary_count},
    {TEXT("sentinel_tilt"), "There is no such mode", .constant = "0"},
    {TEXT("sentinel_tilt_since_seconds"), "There is no such mode", .constant = "-1"},
    {TEXT("sentinel_running_scripts"), "A failover runs no scripts", .constant = "0"},
    {TEXT("sentinel_scripts_queue_length"), "A failover runs no scripts", .constant = "0"},
    {TEXT("sentinel_simulate_failure_flags"), "No failure is simulated", .constant = "0"},
    {TEXT("master0"), "The primary", .text = describe_primary, .applies = knows_primary},
    {0},
};

const struct metric_section sentinel_section = {"Sentinel", sentinel, NULL, SERVICE_SENTINEL};

#include "deploy/cli/doctor/report.h"
#include "deploy/cli/doctor/wording.h"
#include "keyspace/types/value.h"

static json_t *number(uint64_t value) {
    return json_integer((json_int_t)value);
}

static json_t *text_or_null(const struct line *line) {
    return line->text[0] ? json_string(line->text) : json_null();
}

static json_t *pattern_json(const struct pattern *pattern) {
    return json_string(escaped(pattern_text(pattern)).text);
}

static json_t *findings_json(const struct diagnosis *diagnosis) {
    json_t *list = json_array();
    for (const struct finding *finding = diagnosis->findings;
         finding < diagnosis->findings + diagnosis->count; finding++)
        json_array_append_new(list, json_pack("{ss ss ss ss so so}", "kind", finding->kind, "severity",
                                              severity_names[finding->severity], "problem",
                                              finding->problem.text, "advice", finding->advice.text,
                                              "command", text_or_null(&finding->command), "run_on",
                                              text_or_null(&finding->nodes)));
    return list;
}

static json_t *figures_json(const struct figures *figures) {
    uint64_t expiring = figures->keys - figures->lasting_keys;
    return json_pack("{so so so so so}", "keys", number(figures->keys), "bytes", number(figures->bytes),
                     "keys_without_ttl", number(figures->lasting_keys), "bytes_without_ttl",
                     number(figures->lasting_bytes), "mean_ttl_seconds",
                     expiring > 0 ? number(figures->ttl_sum / expiring) : json_null());
}

static json_t *prefixes_json(const struct prefixes *prefixes, bool are_losses) {
    json_t *list = json_array();
    for (const struct prefix *row = prefixes->rows; row < prefixes->rows + prefixes->count; row++) {
        json_t *json = json_pack("{so}", "pattern", pattern_json(&row->pattern));
        json_object_update_new(json, are_losses ? json_pack("{so}", "writes", number(row->figures.keys))
                                                : figures_json(&row->figures));
        json_array_append_new(list, json);
    }
    return list;
}

static json_t *leaders_json(const struct leaders *leaders, const char *score,
                            const struct patients *patients) {
    json_t *list = json_array();
    for (const struct leader *key = leaders->keys; key < leaders->keys + leaders->count; key++) {
        json_t *json =
            json_pack("{ss so si ss ss so sb}", "key", escaped(leader_name(key)).text, "key_length",
                      number(key->name_length), "database", key->database, "node",
                      patient_name(&patients->all[key->source]).text, "type", value_classes[key->type]->name,
                      "bytes", number(key->bytes), "has_ttl", key->has_deadline);
        json_object_set_new(json, score, number(key->score));
        json_array_append_new(list, json);
    }
    return list;
}

static json_t *period_json(size_t first_span, size_t last_span, uint64_t keys) {
    return json_pack("{so so so}", "from_seconds", number(span_start(first_span)), "to_seconds",
                     last_span < SPANS - 1 ? number(span_start(last_span + 1)) : json_null(), "keys",
                     number(keys));
}

static json_t *deadlines_json(const uint64_t *deadlines) {
    json_t *list = json_array();
    for (size_t span = 0; span < SPANS; span++)
        if (deadlines[span] > 0) json_array_append_new(list, period_json(span, span, deadlines[span]));
    return list;
}

static json_t *stampedes_json(const struct examination *examination) {
    json_t *list = json_array();
    for (size_t i = 0; i < examination->stampede_count; i++) {
        const struct stampede *stampede = &examination->stampedes[i];
        json_t *json = period_json(stampede->first_span, stampede->last_span, stampede->keys);
        json_object_set_new(json, "pattern", pattern_json(&stampede->pattern));
        json_array_append_new(list, json);
    }
    return list;
}

static json_t *nodes_json(const struct patients *patients) {
    json_t *list = json_array();
    for (const struct patient *patient = patients->all; patient < patients->all + patients->count;
         patient++) {
        const struct vitals *vitals = &patient->vitals;
        if (patient->has_failed) continue;
        json_array_append_new(
            list,
            json_pack("{ss so so ss so so so so so}", "address", patient_name(patient).text, "dataset_bytes",
                      number(vitals->dataset), "maxmemory", number(vitals->limit), "maxmemory_policy",
                      vitals->policy, "resident_bytes", number(vitals->resident), "fragmented_bytes",
                      number(vitals->spare), "client_bytes", number(vitals->clients), "lost_ttls",
                      number(vitals->lost_ttls), "evicted_keys", number(vitals->evicted)));
    }
    return list;
}

json_t *report_failures(const struct patients *patients) {
    json_t *list = json_array();
    for (const struct patient *patient = patients->all; patient < patients->all + patients->count; patient++)
        if (patient->has_failed)
            json_array_append_new(list, json_pack("{ss ss}", "address", patient_name(patient).text, "problem",
                                                  patient->remote.problem.text));
    return list;
}

json_t *report_as_json(const struct diagnosis *diagnosis) {
    const struct examination *examination = diagnosis->examination;
    const struct inventory *inventory = &examination->inventory;
    const struct patients *patients = &examination->patients;
    json_t *json = json_pack("{ss}", "verdict", diagnosis->verdict.text);
    json_object_set_new(json, "failures", report_failures(patients));
    json_object_set_new(json, "findings", findings_json(diagnosis));
    json_object_set_new(json, "total", figures_json(&examination->total));
    json_object_set_new(json, "prefixes", prefixes_json(&inventory->prefixes, false));
    json_object_set_new(json, "lost_ttls", prefixes_json(&examination->lost, true));
    json_object_set_new(json, "biggest_keys", leaders_json(&inventory->biggest, "bytes", patients));
    json_object_set_new(json, "hottest_keys", leaders_json(&inventory->hottest, "frequency", patients));
    json_object_set_new(json, "deadlines", deadlines_json(inventory->deadlines));
    json_object_set_new(json, "stampedes", stampedes_json(examination));
    json_object_set_new(json, "nodes", nodes_json(patients));
    json_object_set_new(json, "duration_ms", json_integer(examination->duration / MILLISECOND));
    return json;
}

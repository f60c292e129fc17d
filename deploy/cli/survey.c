#include "deploy/cli/survey.h"

#include "deploy/cli/system.h"

#include <stdlib.h>

#define POLL_INTERVAL (20 * MILLISECOND)

static const struct probe *probe_at(const struct survey *survey, const struct address *address) {
    for (size_t i = 0; i < survey->probe_count; i++)
        if (address_compare(&survey->probes[i].remote.address, address) == 0) return &survey->probes[i];
    return NULL;
}

static bool add_probe(struct survey *survey, const struct address *address) {
    if (probe_at(survey, address) || survey->probe_count == PROBES_MAX) return false;
    survey->probes[survey->probe_count++] = (struct probe){{*address, survey->access}, .is_due = true};
    return true;
}

static void *ask(void *argument) {
    struct probe *probe = argument;
    probe->answered = answer_fetch(&probe->remote, &probe->answer);
    remote_close(&probe->remote);
    return NULL;
}

static void ask_those_due(struct survey *survey) {
    pthread_t threads[PROBES_MAX];
    size_t count = 0;
    for (struct probe *probe = survey->probes; probe < survey->probes + survey->probe_count; probe++) {
        if (probe->is_due) threads[count++] = thread_start(ask, probe);
        probe->is_due = false;
    }
    while (count > 0) pthread_join(threads[--count], NULL);
}

/* A recovery changes the cluster's id but not its nodes', and a stranger on a reused port has neither. */
static bool is_related(const struct answer *view, const struct answer *answer) {
    return view->version == 0 || answer->cluster == view->cluster || answer_listing(view, answer->node);
}

/* Returns whether it names members that we have yet to ask. */
static bool adopt_newest_view(struct survey *survey) {
    struct answer *view = &survey->view;
    for (const struct probe *probe = survey->probes; probe < survey->probes + survey->probe_count; probe++)
        if (probe->answered && is_related(view, &probe->answer) && probe->answer.version > view->version)
            *view = probe->answer;
    bool has_news = false;
    for (size_t i = 0; i < view->member_count; i++) has_news |= add_probe(survey, &view->members[i].address);
    return has_news;
}

static bool hears_majority(const struct answer *view, const struct answer *witness) {
    size_t voters = 0, heard = 0;
    for (const struct listing *member = view->members; member < view->members + view->member_count;
         member++) {
        const struct listing *seen = answer_listing(witness, member->node);
        voters += member->voter;
        heard += member->voter && seen && seen->heard;
    }
    return heard > voters / 2;
}

static void take_evidence(struct survey *survey, const struct probe *probe) {
    const struct answer *witness = &probe->answer, *view = &survey->view;
    bool is_ours = witness->cluster == view->cluster;
    survey->has_quorum |= is_ours && hears_majority(view, witness);
    for (struct standing *member = survey->members; member < survey->members + survey->member_count;
         member++) {
        struct listing *listing = &member->listing;
        const struct listing *seen = answer_listing(witness, listing->node);
        if (witness->node == listing->node) member->probe = probe;
        listing->heard |= witness->node == listing->node || (is_ours && seen && seen->heard);
        if (!is_ours || !seen) continue;
        /* One witness of a restart outweighs those that have yet to notice. */
        if (witness->version == view->version) listing->in_sync &= seen->in_sync;
        if (witness->epoch != view->shards[listing->shard].epoch || !seen->has_lag) continue;
        listing->has_lag = true;
        listing->lag_bytes = seen->lag_bytes;
        listing->lag_ms = seen->lag_ms;
    }
}

/* The primary's own word counts. If it does not answer us, its peers' does. */
static bool is_serving(const struct survey *survey) {
    const struct standing *primary = survey->primary;
    for (const struct probe *probe = survey->probes; probe < survey->probes + survey->probe_count; probe++) {
        const struct answer *answer = &probe->answer;
        if (!probe->answered || answer->cluster != survey->view.cluster ||
            answer->epoch != survey->view.epoch)
            continue;
        if (answer->primary_serves && (!primary->probe || (primary->probe == probe && answer->serving)))
            return true;
    }
    return false;
}

void survey_focus(struct survey *survey, uint16_t shard) {
    survey->shard = shard;
    survey->view.epoch = survey->view.shards[shard].epoch;
    survey->primary = NULL;
    for (size_t i = 0; i < survey->member_count; i++)
        if (survey->members[i].listing.shard == shard && survey->members[i].listing.duty == DUTY_PRIMARY)
            survey->primary = &survey->members[i];
    survey->serving = survey->primary && is_serving(survey);
}

bool survey_focus_next(struct survey *survey, int *shard) {
    do ++*shard;
    while (*shard < SHARDS_MAX && !survey->view.shards[*shard].epoch);
    if (*shard < SHARDS_MAX) survey_focus(survey, (uint16_t)*shard);
    return *shard < SHARDS_MAX;
}

static void weigh_evidence(struct survey *survey) {
    survey->member_count = survey->view.member_count;
    survey->has_quorum = false;
    for (size_t i = 0; i < survey->member_count; i++) {
        struct standing *member = &survey->members[i];
        *member = (struct standing){survey->view.members[i]};
        member->listing.heard = member->listing.has_lag = false;
        const struct probe *probe = probe_at(survey, &member->listing.address);
        member->silence = !probe            ? "it was not asked"
                          : probe->answered ? "another node answers at its address"
                                            : probe->remote.problem.text;
    }
    for (size_t i = 0; i < survey->probe_count; i++)
        if (survey->probes[i].answered) take_evidence(survey, &survey->probes[i]);
    if (!survey->view.shards[survey->shard].epoch) survey->shard = survey->view.owners[0];
    survey_focus(survey, survey->shard);
}

static void ask_and_follow_leads(struct survey *survey) {
    do ask_those_due(survey);
    while (adopt_newest_view(survey));
}

void survey_repeat(struct survey *survey) {
    struct mono_time began = now();
    for (size_t i = 0; i < survey->probe_count; i++) survey->probes[i].is_due = true;
    ask_and_follow_leads(survey);
    if (mono_since(now(), began) >= survey->access.timeout) {
        /* The answers have aged while we waited for a silent node, and a failover may have passed. */
        for (size_t i = 0; i < survey->probe_count; i++)
            survey->probes[i].is_due = survey->probes[i].answered;
        ask_and_follow_leads(survey);
    }
    weigh_evidence(survey);
}

struct survey *survey_create(const struct address *seeds, size_t count, struct access access) {
    struct survey *survey = memory_or_abort(calloc(1, sizeof *survey));
    survey->access = access;
    for (size_t i = 0; i < count; i++) add_probe(survey, &seeds[i]);
    survey_repeat(survey);
    return survey;
}

void survey_destroy(struct survey *survey) {
    free(survey);
}

bool survey_await(struct survey *survey, bool (*holds)(const struct survey *, const void *context),
                  const void *context, int64_t patience) {
    struct mono_time until = mono_add(now(), patience);
    for (;;) {
        bool is_last_try = !mono_before(now(), until) || interruption();
        survey_repeat(survey);
        if (holds(survey, context)) return true;
        if (is_last_try) return false;
        pause_for(POLL_INTERVAL);
    }
}

const struct standing *survey_find(const struct survey *survey, const struct address *address) {
    const struct probe *probe = probe_at(survey, address);
    const struct standing *by_answer = NULL;
    for (const struct standing *member = survey->members; member < survey->members + survey->member_count;
         member++) {
        if (address_compare(&member->listing.address, address) == 0) return member;
        if (probe && probe->answered && probe->answer.node == member->listing.node) by_answer = member;
    }
    return by_answer;
}

struct remote survey_remote(const struct survey *survey, const struct standing *member, int64_t patience) {
    struct remote remote = {member->probe->remote.address, survey->access};
    remote.access.timeout += patience;
    return remote;
}

int64_t survey_change_patience(const struct survey *survey) {
    return 5 * survey->view.failure_timeout + 3 * SECOND;
}

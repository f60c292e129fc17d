#include "deploy/cli/changes.h"

#include "deploy/cli/health.h"

struct goal {
    int64_t old_epoch;
    uint64_t node; /* 0: any. */
    uint16_t shard;
};

static bool has_new_primary(const struct survey *survey, const void *context) {
    const struct goal *goal = context;
    return survey->serving && survey->view.epoch > goal->old_epoch &&
           (!goal->node || survey->primary->listing.node == goal->node);
}

static bool has_left(const struct survey *survey, const void *context) {
    return !answer_listing(&survey->view, ((const struct goal *)context)->node);
}

/* An error reply is a refusal. A closed connection is not: a change of role closes them all. */
static bool see_through(struct survey *survey, struct remote *remote, bool accepted,
                        bool (*is_done)(const struct survey *, const void *), struct goal goal,
                        struct line *problem) {
    bool refused = !accepted && remote->context;
    remote_close(remote);
    if (survey_await(survey, is_done, &goal, refused ? 0 : survey_change_patience(survey))) return true;
    if (!accepted)
        return fail_with(problem, "%s: %s", address_format(&remote->address).text, remote->problem.text);
    return fail_with(problem, "the change was not completed in time, but may still be; see `mayfly status`");
}

static bool reaches_primary(const struct survey *survey, struct line *problem) {
    if (!survey->serving) return fail_with(problem, "%s", health_line(health_of(survey)).text);
    return survey->primary->probe || fail_with(problem, "cannot reach the primary, %s: %s",
                                               name_of(survey->primary).text, survey->primary->silence);
}

const struct standing *change_find_member(struct survey *survey, const struct address *address,
                                          struct line *problem) {
    const struct standing *member = survey_find(survey, address);
    if (member) {
        survey_focus(survey, member->listing.shard);
        return member;
    }
    struct line names = {""};
    for (size_t i = 0; i < survey->member_count; i++) line_list(&names, name_of(&survey->members[i]).text);
    fail_with(problem, "%s is not a member. The members are %s", address_format(address).text, names.text);
    return NULL;
}

/* Returns NULL if it can take over. */
static const char *unfitness_of(const struct listing *member) {
    if (member->duty == DUTY_VOTE_ONLY) return "it only votes, and holds no data";
    if (!member->heard) return "it does not answer";
    return member->in_sync ? NULL : "it is not in sync";
}

static bool has_successor(const struct survey *survey, const struct standing *wanted, struct line *problem) {
    if (wanted) {
        const char *unfitness = unfitness_of(&wanted->listing);
        return !unfitness || fail_with(problem, "%s cannot take over: %s", name_of(wanted).text, unfitness);
    }
    for (size_t i = 0; i < survey->member_count; i++)
        if (&survey->members[i] != survey->primary && survey->members[i].listing.shard == survey->shard &&
            !unfitness_of(&survey->members[i].listing))
            return true;
    return fail_with(problem, "no replica can take over: none is running and in sync");
}

bool change_primary(struct survey *survey, const struct standing *successor, struct line *problem) {
    if (!reaches_primary(survey, problem) || !has_successor(survey, successor, problem)) return false;
    struct remote remote = survey_remote(survey, survey->primary, 0);
    const struct listing *to = successor ? &successor->listing : NULL;
    bool accepted = to ? remote_call(&remote, "FAILOVER TO %s %u", to->address.host, to->address.port)
                       : remote_call(&remote, "FAILOVER");
    return see_through(survey, &remote, accepted, has_new_primary,
                       (struct goal){survey->view.epoch, to ? to->node : 0}, problem);
}

bool change_remove(struct survey *survey, const struct listing *leaver, struct line *problem) {
    if (!reaches_primary(survey, problem)) return false;
    struct remote remote = survey_remote(survey, survey->primary, survey_change_patience(survey));
    bool accepted = remote_call(&remote, "MAYFLY REMOVE %s %u", leaver->address.host, leaver->address.port);
    return see_through(survey, &remote, accepted, has_left, (struct goal){.node = leaver->node}, problem);
}

bool change_recover(struct survey *survey, const struct standing *survivor, bool lost_majority,
                    struct line *problem) {
    struct remote remote = survey_remote(survey, survivor, survey_change_patience(survey));
    bool accepted = remote_call(&remote, "MAYFLY RECOVER %s", lost_majority ? "MAJORITY" : "COPY");
    return see_through(survey, &remote, accepted, has_new_primary,
                       (struct goal){survey->view.epoch, survivor->listing.node}, problem);
}

static bool leads_new_shard(const struct survey *survey, const void *context) {
    const struct listing *first = answer_listing(&survey->view, ((const struct goal *)context)->node);
    return first && first->duty == DUTY_PRIMARY;
}

bool change_add_shard(struct survey *survey, const struct standing *const *members, size_t count,
                      struct line *problem) {
    const char *words[2 + 2 * SHARD_MEMBERS_MAX] = {"MAYFLY", "ADD-SHARD"};
    struct line ports[SHARD_MEMBERS_MAX];
    for (size_t i = 0; i < count; i++) {
        if (!members[i]->probe)
            return fail_with(problem, "cannot reach %s: %s", name_of(members[i]).text, members[i]->silence);
        if (members[i]->listing.duty == DUTY_PRIMARY)
            return fail_with(problem, "%s is a primary, and cannot leave its shard: switch over first",
                             name_of(members[i]).text);
        ports[i] = line_of("%u", members[i]->listing.address.port);
        words[2 + 2 * i] = members[i]->listing.address.host;
        words[3 + 2 * i] = ports[i].text;
    }
    /* In a large cluster, only they are sure to hear one another. */
    struct remote remote = survey_remote(survey, members[0], survey_change_patience(survey));
    bool accepted = remote_connect(&remote);
    if (accepted) remote_queue(&remote, 2 + 2 * count, words);
    accepted = accepted && remote_receive(&remote);
    return see_through(survey, &remote, accepted, leads_new_shard,
                       (struct goal){.node = members[0]->listing.node}, problem);
}

static bool lacks_shard(const struct survey *survey, const void *context) {
    return !survey->view.shards[((const struct goal *)context)->shard].epoch;
}

bool change_remove_shard(struct survey *survey, uint16_t shard, struct line *problem) {
    survey_focus(survey, survey->view.owners[0]);
    if (!reaches_primary(survey, problem)) return false;
    struct remote remote = survey_remote(survey, survey->primary, survey_change_patience(survey));
    bool accepted = remote_call(&remote, "MAYFLY REMOVE-SHARD %u", shard);
    return see_through(survey, &remote, accepted, lacks_shard, (struct goal){.shard = shard}, problem);
}

bool change_begin_move(struct survey *survey, struct slot_range slots, uint16_t target,
                       struct line *problem) {
    if (!reaches_primary(survey, problem)) return false;
    struct remote remote = survey_remote(survey, survey->primary, survey_change_patience(survey));
    bool accepted = remote_call(&remote, "MAYFLY MOVE-SLOTS %u %u %u", slots.first, slots.last, target);
    if (!accepted) fail_with(problem, "%s: %s", address_format(&remote.address).text, remote.problem.text);
    remote_close(&remote);
    survey_repeat(survey);
    return accepted;
}

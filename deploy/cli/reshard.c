/* mayfly add-shard, remove-shard and rebalance. The servers make each move, so the tool may be stopped and
 * run again. */
#include "cluster/order.h"
#include "deploy/cli/balance.h"
#include "deploy/cli/changes.h"
#include "deploy/cli/health.h"
#include "deploy/cli/subcommands.h"
#include "deploy/cli/system.h"

#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#define PROGRESS_INTERVAL (100 * MILLISECOND)
#define JOIN_PATIENCE (5 * SECOND)

enum {
    BAR_WIDTH = 30,
    FAILED_MOVES_MAX = 3,                /* In a row. */
    OVERTAKINGS_MAX = SHARD_MEMBERS_MAX, /* Each recruit that catches up changes the topology. */
    NO_SHARD = SHARDS_MAX,
};

/* The shards that are to share the slots: the live ones, with one more or one less. */
struct goal {
    unsigned added, drained;
};

static void list_sharers(const struct survey *survey, struct goal goal, bool sharing[SHARDS_MAX]) {
    for (unsigned i = 0; i < SHARDS_MAX; i++)
        sharing[i] = (survey->view.shards[i].epoch || i == goal.added) && i != goal.drained;
}

static struct line describe(struct transfer transfer) {
    return line_of("slots %u-%u from shard %u to shard %u", transfer.slots.first, transfer.slots.last,
                   transfer.source, transfer.target);
}

/* Returns how many slots are still to move, and with `print` lists the moves. */
static size_t plan(const struct survey *survey, struct goal goal, bool print, struct transfer *first) {
    uint8_t owners[SLOT_COUNT];
    bool sharing[SHARDS_MAX];
    memcpy(owners, survey->view.owners, sizeof owners);
    list_sharers(survey, goal, sharing);
    size_t count = 0;
    for (struct transfer transfer; balance_next(owners, sharing, &transfer);) {
        if (count == 0) *first = transfer;
        count += transfer.slots.last + 1U - transfer.slots.first;
        if (print) printf("Would move %s.\n", describe(transfer).text);
    }
    return count;
}

static int64_t moving_keys_of(struct survey *survey, uint16_t shard) {
    survey_focus(survey, shard);
    return survey->primary && survey->primary->probe ? survey->primary->probe->answer.moving_keys : 0;
}

struct progress_bar {
    size_t total, left; /* In slots, as of the move's beginning. */
};

static void draw(struct survey *survey, struct progress_bar bar, struct transfer transfer) {
    if (!isatty(STDOUT_FILENO)) return;
    int64_t all = moving_keys_of(survey, transfer.source),
            arrived = MIN(moving_keys_of(survey, transfer.target), all);
    double slots =
        (transfer.slots.last + 1 - transfer.slots.first) * (all > 0 ? (double)arrived / (double)all : 0);
    double done = MIN(((double)(bar.total - bar.left) + slots) / (double)MAX(bar.total, 1U), 1);
    char cells[BAR_WIDTH + 1] = "";
    for (int i = 0; i < BAR_WIDTH; i++) cells[i] = i < done * BAR_WIDTH ? '#' : '-';
    printf("\r\033[K[%s] %3.0f%%  %" PRId64 " of this move's %" PRId64 " keys", cells, 100 * done, arrived,
           all);
    fflush(stdout);
}

/* Some move that is under way, or false. */
static bool find_move(const struct survey *survey, struct transfer *transfer) {
    for (size_t i = 0; i < SHARDS_MAX; i++) {
        const struct move *move = &survey->view.shards[i].move;
        *transfer = (struct transfer){move->slots, (uint16_t)i, move->target};
        if (move->id) return true;
    }
    return false;
}

/* Until no move is under way, and every shard serves. */
static bool await_calm(struct survey *survey, struct progress_bar bar, struct line *problem) {
    struct mono_time served_at = now();
    bool is_calm = false;
    while (!interruption() && mono_since(now(), served_at) < survey_change_patience(survey)) {
        struct transfer transfer;
        bool is_moving = find_move(survey, &transfer);
        if (is_moving) draw(survey, bar, transfer);
        health_of_all(survey);
        if (survey->serving) served_at = now();
        is_calm = survey->serving && !is_moving;
        if (is_calm) break;
        pause_for(PROGRESS_INTERVAL);
        survey_repeat(survey);
    }
    if (isatty(STDOUT_FILENO)) fputs("\r\033[K", stdout);
    if (is_calm) return true;
    if (interruption())
        return fail_with(problem, "stopped. A move that has begun goes on; run this again to do the rest");
    return fail_with(problem, "%s", health_line(health_of_all(survey)).text);
}

static bool rebalance(struct survey *survey, struct goal goal, struct line *problem) {
    struct transfer transfer = {0};
    struct progress_bar bar = {plan(survey, goal, false, &transfer)};
    bar.left = bar.total;
    defer_interruptions();
    if (!await_calm(survey, bar, problem)) return false;
    for (int failures = 0; (bar.left = plan(survey, goal, false, &transfer)) > 0;) {
        bar.total = MAX(bar.total, bar.left);
        struct line refusal = line_of("it was given up; the logs of both primaries say why");
        survey_focus(survey, transfer.source);
        if (!change_begin_move(survey, transfer.slots, transfer.target, &refusal))
            pause_for(survey->view.failure_timeout);
        if (!await_calm(survey, bar, problem)) return false;
        if (survey->view.owners[transfer.slots.first] == transfer.target) {
            printf("Moved %s.\n", describe(transfer).text);
            failures = 0;
        } else if (++failures < FAILED_MOVES_MAX) {
            warnx("trying again to move %s: %s", describe(transfer).text, refusal.text);
        } else {
            return fail_with(problem, "cannot move %s: %s", describe(transfer).text, refusal.text);
        }
    }
    return true;
}

static bool share_out(const struct options *options, struct survey *survey, struct goal goal,
                      struct line *problem) {
    if (!options->dry_run) return rebalance(survey, goal, problem);
    size_t count = plan(survey, goal, true, &(struct transfer){0});
    printf("%zu of the %d slots would move. Nothing was changed.\n", count, SLOT_COUNT);
    return true;
}

static int conclude_balance(const struct options *options, struct survey *survey, struct goal goal) {
    struct line problem;
    bool is_done = share_out(options, survey, goal, &problem);
    if (is_done && !options->dry_run)
        printf("Balanced: each of the %zu shards has its share of the slots.\n", survey->view.shard_count);
    return conclude(is_done, &problem);
}

int run_rebalance(const struct options *options, struct survey *survey) {
    return conclude_balance(options, survey, (struct goal){NO_SHARD, NO_SHARD});
}

static bool lists_recruits(const struct survey *survey, const void *context) {
    const struct options *options = context;
    for (size_t i = 0; i < options->target_count; i++)
        if (!survey_find(survey, &options->targets[i])) return false;
    return true;
}

/* It is the first that gives the order, and it may be the last to hear of the others. */
static bool recruits_have_met(const struct survey *survey, const void *context) {
    const struct options *options = context;
    const struct standing *first = survey_find(survey, options->targets);
    if (!lists_recruits(survey, options) || !first->probe) return false;
    for (size_t i = 0; i < options->target_count; i++) {
        const struct listing *recruit =
            answer_listing(&first->probe->answer, survey_find(survey, &options->targets[i])->listing.node);
        if (!recruit || !recruit->heard) return false;
    }
    return true;
}

static bool should_try_again(const struct line *problem, int *overtakings) {
    return strstr(problem->text, ORDER_OVERTAKEN) && ++*overtakings <= OVERTAKINGS_MAX;
}

/* As an earlier run, which was cut short, would have left them. */
static bool are_one_shard(const struct survey *survey, const struct standing *const *recruits, size_t count) {
    size_t size = 0;
    for (size_t i = 0; i < survey->member_count; i++)
        size += survey->members[i].listing.shard == recruits[0]->listing.shard &&
                survey->members[i].listing.duty != DUTY_VOTE_ONLY;
    for (size_t i = 0; i < count; i++)
        if (recruits[i]->listing.shard != recruits[0]->listing.shard) return false;
    return size == count && survey_is_sharded(survey);
}

static bool add_shard(const struct options *options, struct survey *survey, struct goal *goal,
                      struct line *problem) {
    const struct standing *recruits[SHARD_MEMBERS_MAX];
    size_t count = options->target_count;
    bool have_joined =
        survey_await(survey, recruits_have_met, options, JOIN_PATIENCE) || lists_recruits(survey, options);
    for (size_t i = 0; i < count; i++) recruits[i] = survey_find(survey, &options->targets[i]);
    if (!have_joined || count == 0)
        return fail_with(
            problem, "not all of them are members yet. Start each with --cluster-enabled yes and --join %s",
            name_of(survey->members).text);
    if (are_one_shard(survey, recruits, count)) return true;
    if (options->dry_run) {
        for (goal->added = 0; goal->added < SHARDS_MAX && survey->view.shards[goal->added].epoch;)
            goal->added++;
        printf("Would add shard %u, with %s as its primary.\n", goal->added, name_of(recruits[0]).text);
        return true;
    }
    if (!change_add_shard(survey, recruits, count, problem)) return false;
    const struct standing *primary = survey_find(survey, &options->targets[0]);
    printf("Added shard %u, with %s as its primary.\n", primary->listing.shard, name_of(primary).text);
    return true;
}

int run_add_shard(const struct options *options, struct survey *survey) {
    struct goal goal = {NO_SHARD, NO_SHARD};
    struct line problem;
    if (options->target_count == 1)
        warnx("warning: a shard of one member has no replica, so its keys are lost if that member crashes.");
    for (int overtakings = 0; !add_shard(options, survey, &goal, &problem);)
        if (!should_try_again(&problem, &overtakings)) return conclude(false, &problem);
    return conclude_balance(options, survey, goal);
}

static bool remove_shard(const struct options *options, struct survey *survey, struct line *problem) {
    if (options->target_count > 0 && !change_find_member(survey, options->targets, problem)) return false;
    uint16_t shard = options->target_count > 0 ? survey->shard : options->shard;
    if (!survey->view.shards[shard].epoch)
        return fail_with(problem, "there is no shard %u; see `mayfly status`", shard);
    if (!survey_is_sharded(survey)) return fail_with(problem, "that is the only shard");
    struct line names = {""};
    for (size_t i = 0; i < survey->member_count; i++)
        if (survey->members[i].listing.shard == shard && survey->members[i].listing.duty != DUTY_VOTE_ONLY)
            line_list(&names, name_of(&survey->members[i]).text);
    if (options->dry_run) printf("Would remove shard %u, and its members: %s.\n", shard, names.text);
    if (!share_out(options, survey, (struct goal){NO_SHARD, shard}, problem)) return false;
    if (options->dry_run) return true;
    for (int overtakings = 0; !change_remove_shard(survey, shard, problem);)
        if (!should_try_again(problem, &overtakings)) return false;
    printf("Removed shard %u. Stop its members: %s.\n", shard, names.text);
    return true;
}

int run_remove_shard(const struct options *options, struct survey *survey) {
    struct line problem;
    return conclude(remove_shard(options, survey, &problem), &problem);
}

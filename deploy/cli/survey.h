/* deploy/cli/survey.h: asks every member at once, and makes one picture of what they say.
 *
 * Members may be down, behind, or cut off from us or from each other. The newest topology that any of them
 * shows is the true one, since only agreed topologies are shown. */
#pragma once

#include "deploy/cli/answer.h"

enum {
    PROBES_MAX = 4 * MEMBERS_MAX
};

struct probe {
    struct remote remote;
    bool is_due, answered;
    struct answer answer;
};

/* A member, on all the evidence. */
struct standing {
    struct listing listing;    /* `heard` if we or any other member hear it. */
    const struct probe *probe; /* Its own answer, or NULL. */
    const char *silence;       /* Why there is none. */
};

struct survey {
    struct answer view; /* The newest. Its version is 0 if no member has answered. */
    size_t member_count;
    struct standing members[MEMBERS_MAX];
    uint16_t shard;                 /* The one in focus. These two, and the view's epoch, are its. */
    const struct standing *primary; /* Or NULL. */
    bool serving;
    bool has_quorum; /* Some member hears a majority of the voters. */

    struct access access;
    size_t probe_count;
    struct probe probes[PROBES_MAX];
};

/* Takes the first survey, of the cluster of the first seed that belongs to one. */
struct survey *survey_create(const struct address *seeds, size_t count, struct access access);
void survey_destroy(struct survey *survey);

/* At first, and whenever that shard goes, the focus is on the first shard. */
void survey_focus(struct survey *survey, uint16_t shard);
/* Moves it to each shard in turn: for (int shard = -1; survey_focus_next(survey, &shard);) */
bool survey_focus_next(struct survey *survey, int *shard);

/* Surveys the same cluster again, through any member seen so far. Older standings are overwritten. */
void survey_repeat(struct survey *survey);
/* Repeats it until `holds`. Returns false if time runs out, or on an interruption. */
MUST_USE bool survey_await(struct survey *survey, bool (*holds)(const struct survey *, const void *context),
                           const void *context, int64_t patience);

/* The member that is listed at this address, or answered there. Or NULL. */
const struct standing *survey_find(const struct survey *survey, const struct address *address);
/* A connection to a member that answered, with `patience` on top of the usual timeout. */
struct remote survey_remote(const struct survey *survey, const struct standing *member, int64_t patience);
/* A little longer than a node takes to give up on a change to the cluster. */
int64_t survey_change_patience(const struct survey *survey);

static inline bool survey_is_sharded(const struct survey *survey) {
    return survey->view.shard_count > 1;
}

static inline struct address_text name_of(const struct standing *member) {
    return address_format(&member->listing.address);
}

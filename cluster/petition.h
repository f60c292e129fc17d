/* cluster/petition.h: lets one change of the topology serve many shards.
 *
 * When a host is lost, every shard has a takeover or a smaller in-sync set to propose, and they would outbid
 * each other for seconds. So a node that is outbid sends its wish to the voters, which propose all that they
 * have together. A petition is an offer: it is for one version only, and may be chosen until that is past. */
#pragma once

#include "cluster/consensus.h"
#include "cluster/view.h"

struct petitions {
    struct mono_time until; /* Ours go out until then. After that we propose for ourselves again. */
    struct shard sent;      /* Each of these is blank unless it follows the present version. */
    struct shard received[SHARDS_MAX]; /* Their epochs mean nothing. */
};

void petitions_clear(struct petitions *petitions, const struct topology *past); /* With each new version. */

/* Call it before each consensus_step. `wish` is our shard's, or NULL unless that is all that we wish, and is
 * a takeover or a change of the in-sync set. */
void petitions_send(struct petitions *petitions, struct consensus *consensus, const struct view *view,
                    const struct shard *wish);

/* Returns false if it makes no sense. */
MUST_USE bool petitions_take(struct petitions *petitions, const struct view *view, struct caller *caller,
                             const Control__Petition *message);

/* Makes a received change in `wish`, and returns whether there was one. */
bool petitions_grant(const struct petitions *petitions, uint16_t shard, struct topology *wish);

/* node/clients/census.h: what can be learnt of the data clients only by looking at each. A census starts
 * zeroed. */
#pragma once

#include "keyspace/base/time.h"

#include <stddef.h>

struct clients;

struct clients_census {
    size_t blocked, tracking, subscribed, watching, largest_input, largest_output;
    struct mono_time good_until;
};

/* Of a crowd it may be a tenth of a second old: some libraries send INFO on each new connection, so many that
 * connect at once would take quadratic time. */
void census_update(struct clients_census *census, const struct clients *clients);

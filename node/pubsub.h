/* node/pubsub.h: delivers messages to the subscribers of channels and patterns. */
#pragma once

#include "node/subscriptions.h"

/* To this node's subscribers only. Not while a reply is half written. */
void pubsub_deliver(const struct subscriptions *subscriptions, struct slice channel, struct slice message);

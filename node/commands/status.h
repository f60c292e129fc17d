/* node/commands/status.h: MAYFLY STATUS, from which the operator's tool learns of the cluster. */
#pragma once

#include "node/commands/call.h"

enum status status_describe(struct call *call);

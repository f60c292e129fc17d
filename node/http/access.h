/* node/http/access.h: who may read a node's figures. They are INFO's, so it takes a user who may run INFO.
 *
 * Where that needs no password, a web page from elsewhere could have its visitor's browser fetch them, either
 * outright or by pointing its own name at this node. So then both Origin and Host must be ours. */
#pragma once

#include "node/http/request.h"
#include "node/node.h"

/* A refusal, or HTTP_UNANSWERED for a request that may go on. */
struct http_answer access_check(struct node *node, const struct http_request *request);

/* node/http/exposition.h: the rows of node/metrics/metrics.h, in Prometheus's text format. */
#pragma once

#include "node/node.h"

#define EXPOSITION_TYPE "text/plain; version=0.0.4; charset=utf-8"

void exposition_write(struct node *node, struct buffer *text);

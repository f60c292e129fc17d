/* deploy/cli/fitness.h: whether a cluster is wholly up. */
#pragma once

#include "deploy/cli/survey.h"

/* It is healthy, and every member answers us and serves. Otherwise `problem` says why not. */
MUST_USE bool every_member_serves(struct survey *survey, struct line *problem);

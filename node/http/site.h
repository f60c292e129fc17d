/* node/http/site.h: what `http-port` answers. Nothing on it changes a node, or shows a key or a value. */
#pragma once

#include "node/http/request.h"
#include "node/node.h"

extern const struct http_header site_headers[]; /* For every answer. The last has no name. */

/* Any thread may ask this. `loop_silence` is the time since the keyspace loop last turned. With
 * HTTP_UNANSWERED, the request is for site_answer. */
struct http_answer site_answer_alone(const struct http_request *request, int64_t loop_silence);

enum {
    SITE_PAGES = 10
};

/* The pages that have been written at one moment, so that many requests cost no more than one. Start it as
 * `{account}`. */
struct edition {
    struct memory *memory;
    struct draft {
        enum http_status status;
        struct buffer text;
    } drafts[SITE_PAGES];
};

/* The answer may borrow from the edition. */
struct http_answer site_answer(struct node *node, const struct http_request *request,
                               struct edition *edition);
void edition_release(struct edition *edition); /* Leaves it empty and usable. */

struct http_answer site_answer_when_busy(void); /* If the keyspace loop has not got to a request in time. */

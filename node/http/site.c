#include "node/http/site.h"

#include "node/http/access.h"
#include "node/http/exposition.h"
#include "node/http/status.h"
#include "node/shard/readiness.h"

#define SCRIPT_TYPE "text/javascript; charset=utf-8"

/* The status page asks every member, so any origin may ask: access_check decides who gets the figures. */
const struct http_header site_headers[] = {
    {"Access-Control-Allow-Origin", "*"},
    {"Access-Control-Allow-Headers", "Authorization"},
    {"Access-Control-Max-Age", "600"},
    {"Allow", "GET, HEAD, OPTIONS"},
    {"Cache-Control", "no-store"},
    {"Content-Security-Policy", "default-src 'none'; script-src 'self'; style-src 'self'; connect-src *; "
                                "img-src data:; form-action 'none'; frame-ancestors 'none'"},
    {"X-Content-Type-Options", "nosniff"},
    {0},
};

/* The build makes these from node/http/page/. */
static const char markup[] = {
#include "node/http/page/index.html.inc"
};
static const char styles[] = {
#include "node/http/page/style.css.inc"
};
static const char page_script[] = {
#include "node/http/page/page.js.inc"
};
static const char survey_script[] = {
#include "node/http/page/survey.js.inc"
};
static const char charts_script[] = {
#include "node/http/page/charts.js.inc"
};
static const char show_script[] = {
#include "node/http/page/show.js.inc"
};

static enum http_status write_readiness(struct node *node, struct buffer *text) {
    struct readiness readiness = readiness_of(node);
    buffer_printf(text, "%s: %s\n", readiness.is_ready ? "ready" : "not ready", readiness.reason);
    return readiness.is_ready ? HTTP_OK : HTTP_UNAVAILABLE;
}

static enum http_status write_metrics(struct node *node, struct buffer *text) {
    exposition_write(node, text);
    return HTTP_OK;
}

static enum http_status write_status(struct node *node, struct buffer *text) {
    status_write(node, text);
    return HTTP_OK;
}

static const struct page {
    const char *path, *type;
    struct slice content; /* Or else it is written. */
    enum http_status (*write)(struct node *node, struct buffer *text);
    bool is_guarded, needs_living_loop;
} pages[] = {
    {"/", "text/html; charset=utf-8", {markup, sizeof markup}},
    {"/style.css", "text/css; charset=utf-8", {styles, sizeof styles}},
    {"/page.js", SCRIPT_TYPE, {page_script, sizeof page_script}},
    {"/survey.js", SCRIPT_TYPE, {survey_script, sizeof survey_script}},
    {"/charts.js", SCRIPT_TYPE, {charts_script, sizeof charts_script}},
    {"/show.js", SCRIPT_TYPE, {show_script, sizeof show_script}},
    {"/healthz", .content = {"ok\n", 3}, .needs_living_loop = true},
    {"/readyz", .write = write_readiness},
    {"/metrics", EXPOSITION_TYPE, .write = write_metrics, .is_guarded = true},
    {"/status.json", "application/json", .write = write_status, .is_guarded = true},
};
static_assert(COUNT_OF(pages) == SITE_PAGES, "an edition has a draft for each");

static const struct page *find_page(const char *path) {
    for (size_t i = 0; i < COUNT_OF(pages); i++)
        if (strcmp(path, pages[i].path) == 0) return &pages[i];
    return NULL;
}

struct http_answer site_answer_when_busy(void) {
    return (struct http_answer){HTTP_UNAVAILABLE, SLICE("The node is busy with one command or script.\n")};
}

struct http_answer site_answer_alone(const struct http_request *request, int64_t loop_silence) {
    const struct page *page = find_page(request->path);
    if (!page) return (struct http_answer){HTTP_NOT_FOUND, SLICE("Try /, /metrics, /healthz or /readyz.\n")};
    if (strcmp(request->method, "OPTIONS") == 0) return (struct http_answer){HTTP_OK, SLICE("")};
    if (strcmp(request->method, "GET") != 0 && strcmp(request->method, "HEAD") != 0)
        return (struct http_answer){HTTP_METHOD_NOT_ALLOWED, SLICE("This port is read-only.\n")};
    if (page->needs_living_loop && loop_silence > STUCK_AFTER) return site_answer_when_busy();
    return (struct http_answer){page->write ? HTTP_UNANSWERED : HTTP_OK, page->content, page->type};
}

struct http_answer site_answer(struct node *node, const struct http_request *request,
                               struct edition *edition) {
    const struct page *page = find_page(request->path);
    assert(page && page->write);
    struct http_answer refusal = page->is_guarded ? access_check(node, request) : (struct http_answer){0};
    if (refusal.status != HTTP_UNANSWERED) return refusal;
    struct draft *draft = &edition->drafts[page - pages];
    if (draft->status == HTTP_UNANSWERED) {
        draft->text.memory = edition->memory;
        draft->status = page->write(node, &draft->text);
    }
    return (struct http_answer){draft->status, buffer_slice(&draft->text), page->type};
}

void edition_release(struct edition *edition) {
    for (struct draft *draft = edition->drafts; draft < edition->drafts + SITE_PAGES; draft++) {
        if (draft->status != HTTP_UNANSWERED) buffer_release(&draft->text);
        draft->status = HTTP_UNANSWERED;
    }
}

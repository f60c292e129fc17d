/* mayfly drill */
#include "deploy/cli/drill/course.h"
#include "deploy/cli/subcommands.h"
#include "deploy/cli/system.h"

#include <err.h>
#include <stdlib.h>

static bool present(const struct result *result, FILE *page) {
    const struct options *options = result->options;
    if (options->json) {
        print_json(result_json(result, false), 2);
    } else {
        result_print(result);
    }
    if (!page) return true;
    result_write_page(result, page);
    bool is_written = !ferror(page);
    if (fclose(page) == 0 && is_written) return true;
    warn("cannot write %s", options->report);
    return false;
}

static int run_course(const struct options *options, struct scene *scene) {
    FILE *page = options->report ? fopen(options->report, "w") : NULL;
    if (options->report && !page) {
        warn("cannot write %s", options->report);
        return EXIT_USAGE;
    }
    struct line names = {""};
    for (size_t i = 0; i < scene->survey->member_count; i++)
        line_list(&names, address_format(&scene->survey->members[i].probe->remote.address).text);
    fprintf(stderr, "Drilling %s cluster: %s\n", scene->sandbox ? "a throwaway" : "the running", names.text);

    struct result result = {options};
    course_run(scene, &result);
    bool is_stuck = result.outcomes[result.outcome_count - 1].problem.text[0] && !result.was_interrupted;
    if (is_stuck && scene->sandbox) sandbox_print_logs(scene->sandbox);
    bool passed = present(&result, page) && result_passed(&result);
    chart_destroy(&result.chart);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int drill(const struct options *options, struct scene *scene) {
    if (!course_prepare(scene)) {
        if (interruption()) return EXIT_FAILURE;
        if (scene->sandbox) sandbox_print_logs(scene->sandbox);
        warnx("%s: %s", scene->sandbox ? "the cluster did not start" : "the drill needs a healthy cluster",
              scene->problem.text);
        return scene->sandbox ? EXIT_NO_CLUSTER : EXIT_FAILURE;
    }
    int status = run_course(options, scene);
    traffic_destroy(scene->traffic);
    return status;
}

static int drill_sandbox(const struct options *options) {
    struct sandbox sandbox;
    sandbox_create(&sandbox, options);
    struct survey *survey = fleet_survey(&sandbox.fleet);
    int status = drill(options, &(struct scene){VENUE_SANDBOX, survey, &sandbox});
    survey_destroy(survey);
    sandbox_destroy(&sandbox);
    return status;
}

static int drill_compose(const struct options *options) {
    if (options->names_cluster || options->setting_count > 0)
        errx(EXIT_USAGE, "--compose finds its cluster by --project, and takes no address and no setting");
    const char *project = options->project ? options->project : getenv("COMPOSE_PROJECT_NAME");
    struct compose compose;
    struct line problem;
    int status = EXIT_NO_CLUSTER;
    if (compose_open(&compose, project && *project ? project : "mayfly", &problem)) {
        struct survey *survey = compose_survey(&compose, options->access);
        status = drill(options, &(struct scene){VENUE_COMPOSE, survey, .compose = &compose});
        survey_destroy(survey);
    } else {
        warnx("%s", problem.text);
    }
    compose_close(&compose);
    return status;
}

int run_drill(const struct options *options, struct survey *survey) {
    if (options->project && !options->compose) errx(EXIT_USAGE, "--project needs --compose");
    defer_interruptions();
    if (options->compose) return drill_compose(options);
    return survey ? drill(options, &(struct scene){VENUE_RUNNING, survey}) : drill_sandbox(options);
}

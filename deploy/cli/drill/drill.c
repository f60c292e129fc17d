/* mayfly drill */
#include "deploy/cli/drill/course.h"
#include "deploy/cli/subcommands.h"
#include "deploy/cli/system.h"

#include <err.h>
#include <stdlib.h>

static bool present(const struct result *result, FILE *page) {
    const struct options *options = result->options;
    if (options->json) {
        json_t *json = result_json(result, false);
        json_dumpf(json, stdout, JSON_INDENT(2));
        putchar('\n');
        json_decref(json);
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

static int drill(const struct options *options, struct scene *scene) {
    if (!course_await_health(scene)) {
        if (interruption()) return EXIT_FAILURE;
        if (scene->sandbox) sandbox_print_logs(scene->sandbox);
        warnx("%s: %s", scene->sandbox ? "the cluster did not start" : "the drill needs a healthy cluster",
              scene->problem.text);
        return scene->sandbox ? EXIT_NO_CLUSTER : EXIT_FAILURE;
    }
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

int run_drill(const struct options *options, struct survey *survey) {
    defer_interruptions();
    if (survey) return drill(options, &(struct scene){.survey = survey});

    struct sandbox sandbox;
    sandbox_create(&sandbox, options);
    survey = survey_create(sandbox.addresses, SANDBOX_NODES,
                           (struct access){sandbox_password(&sandbox), options->access.timeout});
    int status = drill(options, &(struct scene){&sandbox, survey});
    survey_destroy(survey);
    sandbox_destroy(&sandbox);
    return status;
}

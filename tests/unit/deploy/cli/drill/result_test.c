#include "deploy/cli/drill/result.h"

#include "tests/unit/support.h"

TEST(any_one_finding_or_a_failure_to_recover_fails_the_drill) {
    struct result result = {.outcome_count = 2};
    assert_true(result_passed(&result));
    for (size_t i = 0; i < FINDING_NONE; i++) {
        result.outcomes[1].tally = (struct tally){0};
        result.outcomes[1].tally.findings[i] = 1;
        assert_false(result_passed(&result));
    }
    result.outcomes[1] = (struct outcome){.problem = {"it acknowledges no writes"}};
    assert_false(result_passed(&result));
    assert_false(result_passed(&(struct result){.was_interrupted = true}));
}

TEST(the_page_holds_text_as_data_and_leaves_out_secrets) {
    struct options options = {.settings = {{SLICE("name"), "</script><b>bold"},
                                           {SLICE("RequirePass"), "sesame"},
                                           {SLICE("bytes"), "\xff"}},
                              .setting_count = 3};
    struct result result = {&options, .outcome_count = 1,
                            .outcomes = {{faults, .problem = {"<!--<img src=x>"}}}};
    char *text;
    size_t length;
    FILE *file = memory_or_abort(open_memstream(&text, &length));
    result_write_page(&result, file);
    fclose(file);
    assert_slice_contains(slice_of(text), "\"\\u003c/script>\\u003cb>bold\"");
    assert_slice_contains(slice_of(text), "\"bytes\":\"(not shown)\"");
    assert_null(strstr(text, "<img"));
    assert_null(strstr(text, "sesame"));
    free(text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_one_finding_or_a_failure_to_recover_fails_the_drill),
        cmocka_unit_test(the_page_holds_text_as_data_and_leaves_out_secrets),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

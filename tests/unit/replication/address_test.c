#include "replication/address.h"

#include "tests/unit/support.h"

static struct address parsed(const char *text) {
    struct address address;
    if (!address_parse(slice_of(text), &address)) fail_msg("'%s' was refused", text);
    return address;
}

TEST(an_address_is_read_into_its_parts_and_written_in_one_form) {
    const struct {
        const char *text, *host;
        int port, cluster_port;
        const char *written;
    } cases[] = {
        {"10.0.0.1:6379", "10.0.0.1", 6379, 16379, "10.0.0.1:6379"},
        {"Cache-A.my_zone:1@2", "cache-a.my_zone", 1, 2, "cache-a.my_zone:1@2"},
        {"a:7000@17000", "a", 7000, 17000, "a:7000"},
        {"a:55535", "a", 55535, 65535, "a:55535"},
        {"[FE80::1]:65535@9", "fe80::1", 65535, 9, "[fe80::1]:65535@9"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct address address = parsed(cases[i].text);
        assert_string_equal(address.host, cases[i].host);
        assert_int_equal(address.port, cases[i].port);
        assert_int_equal(address.cluster_port, cases[i].cluster_port);
        assert_string_equal(address_format(&address).text, cases[i].written);
    }
}

TEST(a_malformed_address_is_refused) {
    const char *texts[] = {"",          "a",       "a:",   ":1",     "a:0",       "a:-1", "a:x",
                           "a:65536@1", "a:55536", "a:1@", "a:1@0",  "a:1@65536", "a@1",  "a@1:2",
                           "::1:6379",  "[::1]",   "[]:1", "[::1:1", "a b:1",     "a\n:1"};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (address_parse(slice_of(texts[i]), &(struct address){0})) fail_msg("'%s' was accepted", texts[i]);
    assert_false(address_parse(SLICE("a\0b:1"), &(struct address){0}));
}

TEST(the_longest_address_fits_and_a_longer_one_is_refused) {
    char text[ADDRESS_HOST_MAX + 20];
    snprintf(text, sizeof text, "[:%0*d]:65535@65534", ADDRESS_HOST_MAX - 1, 0);
    struct address address = parsed(text);
    assert_string_equal(address_format(&address).text, text);
    snprintf(text, sizeof text, "%0*d:1", ADDRESS_HOST_MAX + 1, 0);
    assert_false(address_parse(slice_of(text), &address));
}

TEST(addresses_are_ordered_by_host_then_port_then_cluster_port) {
    const struct address sorted[] = {parsed("a:9@30"), parsed("a:10@20"), parsed("a:10@21"), parsed("b:1@2")};
    for (size_t i = 0; i < COUNT_OF(sorted); i++) {
        for (size_t j = 0; j < COUNT_OF(sorted); j++) {
            assert_int_equal(address_compare(&sorted[i], &sorted[j]) < 0, i < j);
            assert_int_equal(address_compare(&sorted[i], &sorted[j]) == 0, i == j);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_address_is_read_into_its_parts_and_written_in_one_form),
        cmocka_unit_test(a_malformed_address_is_refused),
        cmocka_unit_test(the_longest_address_fits_and_a_longer_one_is_refused),
        cmocka_unit_test(addresses_are_ordered_by_host_then_port_then_cluster_port),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

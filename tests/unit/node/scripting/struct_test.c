#include "tests/unit/node/scripting/check_lua.h"

TEST(each_letter_has_its_layout) {
    check_lua("is(struct.pack('>bBhH', -1, 255, -2, 258), 'fffffffe0102') "
              "is(struct.pack('<i I3 l', 1, 2, -2), '01000000020000feffffffffffffff') "
              "is(struct.pack('>fd', 1.5, 0.1), '3fc000003fb999999999999a') "
              "is(struct.pack('x s c c2 c0', 'ab', 'cd', 'efg', 'hi'), '006162006365666869') "
              "is(struct.pack('>L', 2 ^ 63), '8000000000000000')");
}

TEST(alignment_pads_to_the_size_or_the_limit) {
    check_lua("is(struct.pack('>!2 b i', 1, 2), '010000000002') "
              "assert(struct.size('bd') == 9 and struct.size('!bd') == 16 and struct.size('!bc8') == 9) "
              "assert(same({struct.unpack('>!2 b i', '\\1\\0\\0\\0\\0\\2')}, {1, 2, 7}))");
}

TEST(integers_of_any_width_match_a_bytewise_model) {
    check_lua("for _ = 1, 2000 do"
              "  local width, signed, order = math.random(6), math.random(2) == 1, math.random(2)"
              "  local span = 256 ^ width"
              "  local number = math.random(span) - 1 - (signed and span / 2 or 0)"
              "  local bytes = ''"
              "  for i = 0, width - 1 do bytes = bytes .. string.char(math.floor(number / 256 ^ i) % 256) end"
              "  if order == 2 then bytes = bytes:reverse() end"
              "  local format = ({'<', '>'})[order] .. (signed and 'i' or 'I') .. width"
              "  is(struct.pack(format, number), hex(bytes))"
              "  assert(same({struct.unpack(format, '--' .. bytes, 3)}, {number, width + 3}), format) "
              "end");
}

TEST(a_length_may_come_before_its_string) {
    check_lua("local bytes = struct.pack('dLc0', 2.5, 3, 'a\\0c') "
              "assert(same({struct.unpack('dLc0', bytes)}, {2.5, 'a\\0c', 20}))");
}

TEST(bad_formats_and_short_data_are_refused) {
    check_lua("fails('invalid format option', struct.pack, 'y') "
              "fails('larger than limit', struct.pack, 'i33', 1) "
              "fails('size overflow', struct.unpack, 'c99999999999999999999', '') "
              "fails('power of 2', struct.size, '!0') "
              "fails('string too short', struct.pack, 'c3', 'ab') "
              "fails('no fixed size', struct.size, 's') "
              "fails('too short', struct.unpack, 'i', 'abc') "
              "fails('too short', struct.unpack, 'b', 'a', 2 ^ 62) "
              "fails('too short', struct.unpack, 'bc0', '\\255abc') "
              "fails('1 or greater', struct.unpack, 'b', 'a', 0) "
              "fails('previous size', struct.unpack, 'c0', '1', 1) "
              "fails('unfinished string', struct.unpack, 's', 'abc') "
              "fails('too many results', struct.unpack, ('i0'):rep(10000), '')");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_letter_has_its_layout),
        cmocka_unit_test(alignment_pads_to_the_size_or_the_limit),
        cmocka_unit_test(integers_of_any_width_match_a_bytewise_model),
        cmocka_unit_test(a_length_may_come_before_its_string),
        cmocka_unit_test(bad_formats_and_short_data_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

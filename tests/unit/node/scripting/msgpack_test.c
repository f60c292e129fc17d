#include "tests/unit/node/scripting/check_lua.h"

TEST(an_integer_takes_the_narrowest_form) {
    check_lua("for number, bytes in pairs{"
              "  [0] = '00', [127] = '7f', [128] = 'cc80', [255] = 'ccff', [256] = 'cd0100',"
              "  [65535] = 'cdffff', [65536] = 'ce00010000', [2^32] = 'cf0000000100000000',"
              "  [-1] = 'ff', [-32] = 'e0', [-33] = 'd0df', [-128] = 'd080', [-129] = 'd1ff7f',"
              "  [-32768] = 'd18000', [-32769] = 'd2ffff7fff', [-2^31] = 'd280000000',"
              "  [-2^31 - 1] = 'd3ffffffff7fffffff', [-2^63] = 'd38000000000000000',"
              "  [1.5] = 'ca3fc00000', [1 / 0] = 'ca7f800000', [0.1] = 'cb3fb999999999999a'} do"
              "  is(cmsgpack.pack(number), bytes)"
              "  assert(cmsgpack.unpack(cmsgpack.pack(number)) == number, bytes) "
              "end");
}

TEST(a_length_takes_the_narrowest_form) {
    check_lua(
        "local function starts(value, bytes) is(cmsgpack.pack(value):sub(1, #bytes / 2), bytes) end "
        "local function filled(first, last) local t = {} for i = first, last do t[i] = 1 end return t end "
        "for length, bytes in pairs{[31] = 'bf', [32] = 'd920', [256] = 'da0100', [65536] = 'db00010000'}"
        "  do starts(('x'):rep(length), bytes) end "
        "starts({}, '90') starts(filled(1, 15), '9f') starts(filled(1, 16), 'dc0010') "
        "starts(filled(1, 65536), 'dd00010000') "
        "starts(filled(2, 16), '8f') starts(filled(0, 15), 'de0010') starts({[1.5] = 1}, '81')");
}

TEST(random_values_come_back_the_same) {
    check_lua("local function make(depth)"
              "  local kind = math.random(depth < 4 and 6 or 4)"
              "  if kind == 1 then return math.random(2) == 1 end"
              "  if kind == 2 then return math.floor((math.random() - 0.5) * 2 ^ math.random(70)) end"
              "  if kind == 3 then return math.random() end"
              "  if kind == 4 then return string.char(math.random(0, 255)):rep(math.random(0, 300)) end"
              "  local t = {}"
              "  for i = 1, math.random(0, 18) do t[kind == 5 and i or make(4)] = make(depth + 1) end"
              "  return t "
              "end "
              "for _ = 1, 200 do"
              "  local values = {make(1), make(1)}"
              "  local bytes = cmsgpack.pack(unpack(values))"
              "  assert(same({cmsgpack.unpack(bytes)}, values))"
              "  fails('Missing bytes', cmsgpack.unpack, '\\146' .. bytes:sub(1, math.random(#bytes) - 1)) "
              "end");
}

TEST(a_stream_is_read_in_steps) {
    check_lua("assert(same({cmsgpack.unpack_one('\\1\\2\\3')}, {1, 1})) "
              "assert(same({cmsgpack.unpack_limit('\\1\\2\\3', 5, 1)}, {-1, 2, 3})) "
              "fails('greater than input length', cmsgpack.unpack_one, '\\1', 2) "
              "fails('Invalid request', cmsgpack.unpack_one, '\\1', -1)");
}

TEST(a_cycle_ends_in_nil) {
    check_lua("local t = {} t[1] = t is(cmsgpack.pack(t), ('91'):rep(16) .. 'c0')");
}

TEST(hostile_input_is_refused) {
    check_lua("fails('Bad data format', cmsgpack.unpack, '\\193') "
              "fails('Missing bytes', cmsgpack.unpack, '\\221\\255\\255\\255\\255') "
              "fails('Missing bytes', cmsgpack.unpack, '\\219\\255\\255\\255\\255') "
              "fails('nested', cmsgpack.unpack, ('\\145'):rep(100000)) "
              "fails('too many return values', cmsgpack.unpack, ('\\1'):rep(100000)) "
              "local t = {} for i = 1, 100 do t[i] = t end "
              "fails('not enough memory', cmsgpack.pack, t)");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_integer_takes_the_narrowest_form),
        cmocka_unit_test(a_length_takes_the_narrowest_form),
        cmocka_unit_test(random_values_come_back_the_same),
        cmocka_unit_test(a_stream_is_read_in_steps),
        cmocka_unit_test(a_cycle_ends_in_nil),
        cmocka_unit_test(hostile_input_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

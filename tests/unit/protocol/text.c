#include <stdint.h>

#include "test.h"
#include "text/array.h"
#include "text/encoding.h"

TEST(text_grows_and_stays_terminated) {
    Text text = {0};
    ck_assert_str_eq(text_string(&text), "");
    for (int index = 0; index < 1000; index++) {
        text_format(&text, "%03d", index);
    }
    ck_assert_uint_eq(strlen(text.bytes), 3000);
    text_truncate(&text, 6);
    char *taken = text_take(&text);
    ck_assert_str_eq(taken, "000001");
    ck_assert_ptr_null(text.bytes);
    free(taken);
}

TEST(failure_of_a_text_is_sticky) {
    Text text = {0};
    text_append_string(&text, "kept");
    ck_assert_ptr_null(text_extend(&text, SIZE_MAX - 2));
    text_append_string(&text, "lost");
    ck_assert_str_eq(text.bytes, "kept");
    ck_assert_ptr_null(text_take(&text));
}

TEST(array_keeps_its_order) {
    ARRAY(int) numbers = {0};
    for (int number = 0; number < 100; number++) {
        ck_assert(ARRAY_PUSH(&numbers, number));
    }
    ARRAY_REMOVE(&numbers, 0);
    ARRAY_REMOVE(&numbers, numbers.count - 1);
    ck_assert(!ARRAY_RESERVE(&numbers, SIZE_MAX / 2));
    ck_assert_uint_eq(numbers.count, 98);
    ck_assert_int_eq(numbers.items[0], 1);
    ck_assert_int_eq(numbers.items[97], 98);
    ARRAY_FREE(&numbers);
}

#define BYTES(literal) literal, sizeof(literal) - 1

static const struct {
    const char *bytes;
    size_t length;
    const char *utf8, *printable, *quoted;
} escapes[] = {
    {BYTES(""), "", "", "\"\""},
    {BYTES("é中😀"), "é中😀", "é中😀", "\"é中😀\""},
    {BYTES("\0"
           "1"),
     "\\0001", "\\0001", "\"\\0001\""},
    {BYTES("\"\\\n\t\r"), "\"\\\n\t\r", "\"\\\n\t\\013", "\"\\\"\\\\\\n\\t\\r\""},
    {BYTES("\33[2J\177"), "\33[2J\177", "\\027[2J\\127", "\"\\027[2J\\127\""},
    {BYTES("\xC2\x9B"), "\xC2\x9B", "\\194\\155", "\"\\194\\155\""},
    {BYTES("\xE2\x80\xA8"), "\xE2\x80\xA8", "\\226\\128\\168", "\"\\226\\128\\168\""},
    {BYTES("a\xC2"), "a\\194", "a\\194", "\"a\\194\""},
    {BYTES("\xC0\x80"), "\\192\\128", "\\192\\128", "\"\\192\\128\""},
    {BYTES("\xED\xA0\x80"), "\\237\\160\\128", "\\237\\160\\128", "\"\\237\\160\\128\""},
    {BYTES("\xF4\x90\x80\x80"), "\\244\\144\\128\\128", "\\244\\144\\128\\128",
     "\"\\244\\144\\128\\128\""},
};

TEST_EACH(any_bytes_become_valid_text, COUNT_OF(escapes)) {
    Text utf8 = {0};
    Text printable = {0};
    Text quoted = {0};
    text_append_utf8(&utf8, escapes[iteration].bytes, escapes[iteration].length);
    text_append_printable(&printable, escapes[iteration].bytes, escapes[iteration].length);
    text_append_quoted(&quoted, escapes[iteration].bytes, escapes[iteration].length);
    ck_assert_str_eq(text_string(&utf8), escapes[iteration].utf8);
    ck_assert_str_eq(text_string(&printable), escapes[iteration].printable);
    ck_assert_str_eq(text_string(&quoted), escapes[iteration].quoted);
    text_free(&utf8);
    text_free(&printable);
    text_free(&quoted);
}

TEST(a_prefix_ends_between_characters) {
    const size_t expected[] = {0, 1, 1, 1, 1, 5, 6, 6};
    for (size_t limit = 0; limit < COUNT_OF(expected); limit++) {
        ck_assert_uint_eq(utf8_prefix_length(BYTES("a😀b"), limit), expected[limit]);
    }
    ck_assert_uint_eq(utf8_prefix_length(BYTES("\x80\x80\x80\x80"), 2), 2);
}

TEST(base64_round_trips) {
    static const char *const encodings[] = {"", "/w==", "/wA=", "/wBh", "/wBhYg=="};
    for (size_t length = 0; length < COUNT_OF(encodings); length++) {
        Text encoded = {0};
        Text decoded = {0};
        text_append_base64(&encoded, "\377\0ab", length);
        ck_assert_str_eq(text_string(&encoded), encodings[length]);
        ck_assert(text_decode_base64(&decoded, encoded.bytes, encoded.length));
        ck_assert(!text_decode_base64(&decoded, BYTES("YWJj!")));
        ck_assert(!text_decode_base64(&decoded, BYTES("YWJj\0")));
        ck_assert_uint_eq(decoded.length, length);
        ck_assert_mem_eq(decoded.bytes, "\377\0ab", length);
        text_free(&encoded);
        text_free(&decoded);
    }
}

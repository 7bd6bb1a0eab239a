#include "dap/arguments.h"
#include "test.h"
#include "text/array.h"
#include "text/encoding.h"

static Text reason;

static cJSON *parse(const char *json) {
    text_free(&reason);
    return json_parse(json, strlen(json), 100, &reason);
}

static void expect_printed(cJSON *value, const char *expected) {
    Text json = {0};
    json_print(&json, value);
    ck_assert_str_eq(json.bytes, expected);
    text_free(&json);
    cJSON_Delete(value);
}

TEST(replies_name_their_request) {
    cJSON *request = parse("{\"seq\":7,\"type\":\"request\",\"command\":\"next\"}");
    expect_printed(
        message_response(request, NULL),
        "{\"type\":\"response\",\"command\":\"next\",\"request_seq\":7,\"success\":true}");
    expect_printed(message_error(request, "no {x}"),
                   "{\"type\":\"response\",\"command\":\"next\",\"request_seq\":7,\"success\":"
                   "false,\"message\":\"no {x}\",\"body\":{}}");
    cJSON_Delete(request);
}

TEST(printing_gives_valid_utf8) {
    cJSON *object = cJSON_CreateObject();
    cJSON_AddStringToObject(object, "\xFF", "é\\\xC2");
    json_add_bytes(object, "nul", "a\0b", 3);
    expect_printed(object, "{\"\\\\255\":\"é\\\\\\\\194\",\"nul\":\"a\\\\000b\"}");
}

TEST(a_bad_byte_is_found_at_any_place_in_ascii) {
    for (size_t place = 0; place < 24; place++) {
        char bytes[24];
        memset(bytes, 'a', sizeof bytes);
        bytes[place] = '\xFF';
        ck_assert_uint_eq(utf8_valid_length(bytes, sizeof bytes), place);
        ck_assert_uint_eq(utf8_valid_length(bytes, place), place);
    }
}

TEST(what_is_printed_early_prints_the_same) {
    cJSON *object = cJSON_CreateObject();
    json_add_integer(object, "least", INT32_MIN);
    json_add_integer(object, "zero", 0);
    json_add_integer(object, "most", INT32_MAX);
    json_add_named(object, "bad", json_printed(cJSON_CreateString("\xFF")));
    expect_printed(object,
                   "{\"least\":-2147483648,\"zero\":0,\"most\":2147483647,\"bad\":\"\\\\255\"}");
}

static const struct {
    const char *json;
    const char *string; /* NULL if it does not parse. */
    const char *reason;
} parses[] = {
    {" \"\\ud83d\\ude00\\\\u0000\"\r\n", "😀\\u0000", ""},
    {"\"a\\u0000b\"", "a\uFFFDb", "a JSON string holds a NUL character"},
    {"\"\\ud83dx\\ude00\"", "\uFFFDx\uFFFD", "a JSON string holds half of a surrogate pair"},
    {"\"a\\u12\"", "a\uFFFD12", "a JSON string holds a malformed \\u escape"},
    {"\"a\" x", NULL, "the JSON is malformed at byte 4"},
    {"\"a\\", NULL, "the JSON is malformed at byte 1"},
    {"", NULL, "the JSON is malformed at byte 0"},
};

TEST_EACH(parsing_never_cuts_a_string_silently, COUNT_OF(parses)) {
    cJSON *value = parse(parses[iteration].json);
    ck_assert_pstr_eq(cJSON_GetStringValue(value), parses[iteration].string);
    ck_assert_str_eq(text_string(&reason), parses[iteration].reason);
    cJSON_Delete(value);
}

static bool parses_repeated(const char *opening, const char *middle, const char *closing,
                            int count) {
    Text json = {0};
    text_append_string(&json, "[");
    for (int index = 0; index < 2 * count + 1; index++) {
        text_append_string(&json, index < count ? opening : index == count ? middle : closing);
    }
    text_append_string(&json, "]");
    cJSON *value = parse(json.bytes);
    bool is_parsed = value != NULL;
    cJSON_Delete(value);
    text_free(&json);
    return is_parsed;
}

TEST(depth_and_values_are_limited) {
    ck_assert(parses_repeated("[", "\"[[,,\"", "]", JSON_DEPTH_LIMIT - 1));
    ck_assert(!parses_repeated("[", "0", "]", JSON_DEPTH_LIMIT));
    ck_assert_contains(reason.bytes, "nests deeper than the limit of 64");
    ck_assert(parses_repeated("0,", "0", "", 98));
    ck_assert(!parses_repeated("0,", "0", "", 99));
    ck_assert_contains(reason.bytes, "more values than the limit of 100");
}

static const struct {
    const char *json;
    bool is_answerable;
    const char *reason;
} envelopes[] = {
    {"[]", false, "must be an object"},
    {"{\"seq\":1,\"Type\":\"request\",\"command\":\"a\"}", true, "'type'"},
    {"{\"seq\":\"1\",\"type\":\"request\",\"command\":\"a\"}", false, "'seq' must be an integer"},
    {"{\"seq\":1e99,\"type\":\"request\",\"command\":\"a\"}", false, "'seq' must be an integer"},
    {"{\"seq\":1,\"type\":\"request\",\"command\":5}", true, "'command' must be a string"},
    {"{\"seq\":1,\"type\":\"request\",\"command\":\"next\\u0000x\"}", true, "NUL"},
};

TEST_EACH(a_malformed_message_has_a_reason, COUNT_OF(envelopes)) {
    const char *json = envelopes[iteration].json;
    cJSON *message = message_parse(json, strlen(json), 100, &reason);
    ck_assert_int_eq(message != NULL, envelopes[iteration].is_answerable);
    ck_assert_contains(text_string(&reason), envelopes[iteration].reason);
    cJSON_Delete(message);
}

static const struct {
    const char *arguments;
    const char *error;
} readings[] = {
    {"{\"s\":\"\",\"i\":null,\"I\":\"x\",\"o\":{\"b\":true},\"a\":[{}],\"w\":1e15}", ""},
    {"null", "'s' is required"},
    {"[]", "'arguments' must be an object"},
    {"{\"s\":1,\"i\":\"x\"}", "'s' must be a string"},
    {"{\"s\":\"\",\"i\":1.5}", "'i' must be a 32-bit integer"},
    {"{\"s\":\"\",\"i\":2147483648}", "'i' must be a 32-bit integer"},
    {"{\"s\":\"\",\"c\":-1}", "'c' must be an integer from 0 to 2147483647"},
    {"{\"s\":\"\",\"w\":1e16}", "'w' must be an integer within 2^53"},
    {"{\"s\":\"\",\"o\":{\"b\":0}}", "'b' must be true or false"},
    {"{\"s\":\"\",\"a\":[{},1]}", "'a' must be an array of objects"},
    {"{\"s\":\"\",\"t\":{\"x\":\"y\"}}", "'t' must be an array of strings"},
};

TEST_EACH(the_first_mistake_in_the_arguments_is_named, COUNT_OF(readings)) {
    cJSON *request = cJSON_CreateObject();
    cJSON_AddItemToObject(request, "arguments", parse(readings[iteration].arguments));
    Arguments arguments = arguments_of(request, &reason);
    ck_assert_str_eq(argument_required_string(arguments, "s"), "");
    ck_assert_int_eq(argument_integer(arguments, "i", 9), 9);
    ck_assert_int_eq(argument_count(arguments, "c", 9), 9);
    bool is_valid = readings[iteration].error[0] == '\0';
    ck_assert_int_eq(argument_wide_integer(arguments, "w", 0), is_valid ? 1000000000000000 : 0);
    ck_assert_int_eq(argument_boolean(argument_object(arguments, "o"), "b", false), is_valid);
    ck_assert_int_eq(argument_objects(arguments, "a") != NULL, is_valid);
    ck_assert_ptr_null(argument_strings(arguments, "t"));
    ck_assert_str_eq(text_string(&reason), readings[iteration].error);
    cJSON_Delete(request);
}

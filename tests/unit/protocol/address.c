#include "transport/address.h"
#include "test.h"
#include "text/array.h"
#include "transport/token.h"

static const struct {
    const char *string, *result;
} spellings[] = {
    {"0", "localhost:0"},
    {":4711", "localhost:4711"},
    {"example.test:65535", "example.test:65535"},
    {"[::1]:80", "[::1]:80"},
    {"::1", "write IPv6 as in [::1]:4711"},
    {"", "must end with a port number"},
    {"localhost", "must end with a port number"},
    {"host:-1", "must end with a port number"},
    {"65536", "from 0 to 65535"},
    {"99999999999999999999999", "from 0 to 65535"},
};

TEST_EACH(an_address_is_read_or_explained, COUNT_OF(spellings)) {
    Address address;
    Text result = {0};
    if (address_parse(&address, spellings[iteration].string, &result)) {
        address_format(&result, &address);
    }
    ck_assert_contains(result.bytes, spellings[iteration].result);
    text_free(&result);
}

TEST(a_host_name_is_limited) {
    char host[ADDRESS_HOST_CAPACITY + 1] = {0};
    memset(host, 'a', ADDRESS_HOST_CAPACITY);
    Address address;
    Text error = {0};
    ck_assert(address_set(&address, host + 1, 1, &error));
    ck_assert(!address_set(&address, host, 1, &error));
    ck_assert_contains(error.bytes, "longer than 255");
    text_free(&error);
}

static bool is_loopback(const char *host) {
    Address address;
    Endpoints endpoints;
    Text error = {0};
    ck_assert(address_set(&address, host, 1, &error) &&
              address_resolve(&address, &endpoints, &error));
    return endpoint_is_loopback(&endpoints.items[0]);
}

TEST(loopback_is_recognised_in_each_family) {
    ck_assert(is_loopback(NULL) && is_loopback("localhost") && is_loopback("127.9.9.9"));
    ck_assert(is_loopback("::1") && is_loopback("::ffff:127.0.0.1"));
    ck_assert(!is_loopback("0.0.0.0") && !is_loopback("::") && !is_loopback("192.0.2.127"));
    ck_assert(!is_loopback("::ffff:192.0.2.1") && !is_loopback("2001:db8::7f00:1"));
}

TEST(tokens_are_fresh_and_weak_ones_are_refused) {
    Text first = {0};
    Text second = {0};
    Text error = {0};
    ck_assert(token_generate(&first) && token_generate(&second));
    ck_assert_str_ne(first.bytes, second.bytes);
    ck_assert(token_check(first.bytes + first.length - TOKEN_MINIMUM_LENGTH, &error));
    ck_assert(!token_check(first.bytes + first.length - TOKEN_MINIMUM_LENGTH + 1, &error));
    ck_assert(!token_check("abababababababababababababababababababab", &error));
    ck_assert_contains(error.bytes, "too weak");
    text_free(&first);
    text_free(&second);
    text_free(&error);
}

static const char *environment_token(void) {
    const char *token = "not set";
    ck_assert(token_from_environment(&token, &(Text){0}));
    return token;
}

TEST(the_token_leaves_the_environment) {
    setenv("MOONSTEP_TOKEN", "secret", true);
    ck_assert_str_eq(environment_token(), "secret");
    ck_assert_ptr_null(getenv("MOONSTEP_TOKEN"));
    ck_assert_str_eq(environment_token(), "secret");
    setenv("MOONSTEP_TOKEN", "", true);
    ck_assert_ptr_null(environment_token());
}

#include "evaluate/harmless.h"

#include <string.h>

#include "syntax/tokens.h"
#include "text/array.h"

static const struct {
    const char *library;
    const char *names;
} libraries[] = {
    {"_G", "getmetatable next rawequal rawget rawlen select tonumber tostring type unpack"},
    {"string", "byte char find format len lower match reverse sub upper"},
    {"math", "abs ceil cos exp floor fmod log max min sin sqrt tan tointeger type"},
    {"table", "concat pack unpack"},
    {"utf8", "char codepoint len offset"},
};

static bool is_among(lua_State *thread, const char *library, const char *names) {
    Tokens tokens = tokens_open(names, strlen(names));
    bool found = false;
    while (!found && tokens_next(&tokens)) {
        lua_pushlstring(thread, tokens.start, tokens.length);
        compat_push_library_field(thread, library, lua_tostring(thread, -1));
        found = lua_rawequal(thread, -1, -3);
        lua_pop(thread, 2);
    }
    return found;
}

bool harmless_is_function(lua_State *thread) {
    for (size_t index = 0; lua_iscfunction(thread, -1) && index < COUNT_OF(libraries); index++) {
        if (is_among(thread, libraries[index].library, libraries[index].names))
            return true;
    }
    return false;
}

/* `library` is NULL for a global. */
static bool is_harmless_name(const Tokens *library, const Tokens *name) {
    for (size_t index = 0; index < COUNT_OF(libraries); index++) {
        if (library ? !tokens_at(library, libraries[index].library) : index > 0)
            continue;
        Tokens known = tokens_open(libraries[index].names, strlen(libraries[index].names));
        while (tokens_next(&known)) {
            if (known.length == name->length && memcmp(known.start, name->start, name->length) == 0)
                return true;
        }
    }
    return false;
}

/* Judges the three tokens before what may be the arguments of a call, the nearest first. */
static bool is_other_callee(const Tokens before[3]) {
    if (before[0].kind == TOKEN_VARIABLE)
        return !is_harmless_name(NULL, &before[0]);
    if (before[0].kind == TOKEN_FIELD)
        return before[2].kind != TOKEN_VARIABLE || !is_harmless_name(&before[2], &before[0]);
    return tokens_at(&before[0], ")") || tokens_at(&before[0], "]");
}

bool harmless_has_other_calls(const char *text) {
    Tokens tokens = tokens_open(text, strlen(text));
    Tokens before[3] = {tokens, tokens, tokens};
    while (tokens_next(&tokens)) {
        bool opens_arguments =
            tokens.kind == TOKEN_STRING || tokens_at(&tokens, "(") || tokens_at(&tokens, "{");
        if (opens_arguments && is_other_callee(before))
            return true;
        before[2] = before[1];
        before[1] = before[0];
        before[0] = tokens;
    }
    return false;
}

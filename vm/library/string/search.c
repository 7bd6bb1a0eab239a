/* string.find, match, gmatch and gsub. */
#include <string.h>

#include "library/parts.h"
#include "library/string/pattern.h"
#include "library/support.h"

enum {
    SUBJECT = 1,
    PATTERN = 2,
    REPLACEMENT = 3,
};

static inline void check_subject(lua_State *state, Match *match) {
    size_t length;
    match->state = state;
    match->subject = luaL_checklstring(state, SUBJECT, &length);
    match->subject_end = match->subject + length;
}

/* Where argument 3 says to start, or NULL if that is past the end. */
static inline const char *check_start(const Match *match) {
    size_t length = (size_t)(match->subject_end - match->subject);
    lua_Unsigned offset = start_offset(luaL_optinteger(match->state, 3, 1), length);
    return offset > length ? NULL : match->subject + offset;
}

static inline bool is_position(const Match *match, int index) {
    return match->pattern->position_captures & 1U << index;
}

/* In a pattern without captures, the whole match is the first. */
static inline const Capture *check_capture(const Match *match, int index) {
    if (index >= match->pattern->capture_count) {
        if (index > 0) {
            luaL_error(match->state, "invalid capture index %%%d", index + 1);
        }
        return &match->whole;
    }
    if (match->pattern->unfinished_captures & 1U << index) {
        luaL_error(match->state, "unfinished capture");
    }
    return &match->captures[index];
}

static inline void push_capture(const Match *match, int index) {
    const Capture *capture = check_capture(match, index);
    if (is_position(match, index)) {
        lua_pushinteger(match->state, capture->start - match->subject + 1);
    } else {
        lua_pushlstring(match->state, capture->start, (size_t)(capture->end - capture->start));
    }
}

/* Pushes all captures, and at least `minimum` values. */
static inline int push_captures(const Match *match, int minimum) {
    int count = match->pattern->capture_count > minimum ? match->pattern->capture_count : minimum;
    if (count > LUA_MINSTACK / 2) {
        luaL_checkstack(match->state, count, "too many captures");
    }
    for (int index = 0; index < count; index++) {
        push_capture(match, index);
    }
    return count;
}

static inline bool is_plain(const char *pattern, size_t length) {
    static const bool is_special[SET_SIZE] = {
        ['^'] = true, ['$'] = true, ['*'] = true, ['+'] = true, ['?'] = true,
        ['.'] = true, ['('] = true, ['['] = true, ['%'] = true, ['-'] = true};
    for (size_t index = 0; index < length; index++) {
        if (is_special[(uint8_t)pattern[index]]) {
            return false;
        }
    }
    return true;
}

/* memmem has a set-up cost, so it takes over only after this many false starts. */
enum {
    FALSE_START_LIMIT = 8
};

static const char *find_plain(const char *from, const char *end, const char *target,
                              size_t length) {
    for (int attempt = 0; attempt < FALSE_START_LIMIT && length > 0; attempt++, from++) {
        from = memchr(from, target[0], (size_t)(end - from));
        if (from == NULL || (size_t)(end - from) < length) {
            return NULL;
        }
        if (length == 1 || memcmp(from, target, length) == 0) {
            return from;
        }
    }
    return memmem(from, (size_t)(end - from), target, length);
}

static int push_span(const Match *match, const char *start, const char *end) {
    lua_pushinteger(match->state, start - match->subject + 1);
    lua_pushinteger(match->state, end - match->subject);
    return 2;
}

int string_find(lua_State *state) {
    Match match;
    check_subject(state, &match);
    size_t length;
    const char *pattern = luaL_checklstring(state, PATTERN, &length);
    const char *from = check_start(&match);
    if (from == NULL) {
        return return_fail(state);
    }
    if (lua_toboolean(state, 4) || is_plain(pattern, length)) {
        const char *found = find_plain(from, match.subject_end, pattern, length);
        return found == NULL ? return_fail(state) : push_span(&match, found, found + length);
    }
    match.pattern = pattern_push(state, PATTERN, true);
    if (!pattern_search(&match, from, NULL)) {
        return return_fail(state);
    }
    int count = push_span(&match, match.whole.start, match.whole.end);
    return count + push_captures(&match, 0);
}

int string_match(lua_State *state) {
    Match match;
    check_subject(state, &match);
    luaL_checkstring(state, PATTERN);
    const char *from = check_start(&match);
    match.pattern = pattern_push(state, PATTERN, true);
    return from != NULL && pattern_search(&match, from, NULL) ? push_captures(&match, 1)
                                                              : return_fail(state);
}

/* The third upvalue of a gmatch iterator. The first two keep the subject and the pattern alive. */
typedef struct MatchIterator {
    const Pattern *pattern;
    const char *subject;
    const char *subject_end;
    const char *from; /* NULL if the start was past the end. */
    const char *previous_end;
} MatchIterator;

static int next_match(lua_State *state) {
    MatchIterator *scan = lua_touserdata(state, lua_upvalueindex(3));
    Match match;
    match.state = state;
    match.pattern = scan->pattern;
    match.subject = scan->subject;
    match.subject_end = scan->subject_end;
    if (scan->from == NULL || !pattern_search(&match, scan->from, scan->previous_end)) {
        return 0;
    }
    scan->from = match.whole.end;
    scan->previous_end = match.whole.end;
    return push_captures(&match, 1);
}

int string_gmatch(lua_State *state) {
    Match match;
    check_subject(state, &match);
    luaL_checkstring(state, PATTERN);
    const char *from = check_start(&match);
    const Pattern *pattern = pattern_push(state, PATTERN, false);
    lua_copy(state, -1, PATTERN);
    lua_settop(state, PATTERN);
    *(MatchIterator *)lua_newuserdatauv(state, sizeof(MatchIterator), 0) =
        (MatchIterator){pattern, match.subject, match.subject_end, from, NULL};
    lua_pushcclosure(state, next_match, 3);
    return 1;
}

static inline void add_span(luaL_Buffer *result, const char *start, const char *end) {
    add_short_text(result, start, (size_t)(end - start));
}

/* Adds what `%escaped` means in a replacement string. */
static void add_escape(luaL_Buffer *result, const Match *match, char escaped) {
    if (escaped == '%') {
        luaL_addchar(result, '%');
    } else if (escaped < '0' || escaped > '9') {
        luaL_error(match->state, "invalid use of '%%' in replacement string");
    } else if (escaped != '0' && is_position(match, escaped - '1')) {
        push_capture(match, escaped - '1');
        luaL_addvalue(result);
    } else {
        const Capture *capture =
            escaped == '0' ? &match->whole : check_capture(match, escaped - '1');
        add_span(result, capture->start, capture->end);
    }
}

static inline void add_expansion(luaL_Buffer *result, const Match *match, const char *text,
                                 const char *end) {
    for (; text < end; text++) {
        if (*text == '%') {
            add_escape(result, match, *++text);
        } else {
            luaL_addchar(result, *text);
        }
    }
}

/* Asks the table or function for a match's replacement, and says whether it gave one. */
static inline bool add_answer(luaL_Buffer *result, const Match *match, bool is_table) {
    lua_State *state = match->state;
    if (is_table) {
        push_capture(match, 0);
        lua_gettable(state, REPLACEMENT);
    } else {
        lua_pushvalue(state, REPLACEMENT);
        lua_call(state, push_captures(match, 1), 1);
    }
    if (lua_isstring(state, -1)) {
        luaL_addvalue(result);
        return true;
    }
    if (lua_toboolean(state, -1)) {
        luaL_error(state, "invalid replacement value (a %s)", luaL_typename(state, -1));
    }
    lua_pop(state, 1);
    add_span(result, match->whole.start, match->whole.end);
    return false;
}

/* Builds the result from the first match on, and returns the number of matches. */
static lua_Integer push_replaced(Match *match, lua_Integer limit) {
    lua_State *state = match->state;
    bool is_table = lua_istable(state, REPLACEMENT);
    size_t length;
    const char *text = lua_tolstring(state, REPLACEMENT, &length);
    bool has_escapes = text != NULL && memchr(text, '%', length) != NULL;

    luaL_Buffer result;
    luaL_buffinit(state, &result);
    const char *copied = match->subject;
    lua_Integer count = 0;
    bool has_changed = text != NULL;
    do {
        add_span(&result, copied, match->whole.start);
        if (text == NULL) {
            has_changed |= add_answer(&result, match, is_table);
        } else if (has_escapes) {
            add_expansion(&result, match, text, text + length);
        } else {
            add_short_text(&result, text, length);
        }
        copied = match->whole.end;
    } while (++count < limit && !match->pattern->is_anchored &&
             pattern_search(match, copied, copied));
    add_span(&result, copied, match->subject_end);

    if (has_changed) {
        luaL_pushresult(&result);
    } else {
        lua_pushvalue(state, SUBJECT);
    }
    return count;
}

int string_gsub(lua_State *state) {
    Match match;
    check_subject(state, &match);
    luaL_checkstring(state, PATTERN);
    lua_Integer limit = luaL_optinteger(state, 4, LUA_MAXINTEGER);
    luaL_argexpected(state,
                     lua_isstring(state, REPLACEMENT) || lua_isfunction(state, REPLACEMENT) ||
                         lua_istable(state, REPLACEMENT),
                     REPLACEMENT, "string/function/table");
    match.pattern = pattern_push(state, PATTERN, true);

    lua_Integer count = 0;
    if (limit > 0 && pattern_search(&match, match.subject, NULL)) {
        count = push_replaced(&match, limit);
    } else {
        lua_pushvalue(state, SUBJECT);
    }
    lua_pushinteger(state, count);
    return 2;
}

/* Dates and times of the operating system library. */
#include <string.h>
#include <time.h>

#include "library/parts.h"
#include "library/support.h"

/* Room for what one conversion of strftime gives, in any locale. */
enum {
    CONVERSION_CAPACITY = 250
};

/* Values of DateField's `fallback`. */
enum {
    REQUIRED = -1,
    COMPUTED = -2,
};

typedef struct DateField {
    const char *name;
    size_t offset; /* Of its member in struct tm. */
    int origin;    /* The field's value when the member is 0. */
    int fallback;
} DateField;

static const DateField date_fields[] = {
    {"year", offsetof(struct tm, tm_year), 1900, REQUIRED},
    {"month", offsetof(struct tm, tm_mon), 1, REQUIRED},
    {"day", offsetof(struct tm, tm_mday), 0, REQUIRED},
    {"hour", offsetof(struct tm, tm_hour), 0, 12},
    {"min", offsetof(struct tm, tm_min), 0, 0},
    {"sec", offsetof(struct tm, tm_sec), 0, 0},
    {"yday", offsetof(struct tm, tm_yday), 1, COMPUTED},
    {"wday", offsetof(struct tm, tm_wday), 1, COMPUTED},
    {NULL, 0, 0, 0},
};

static int *member_of(struct tm *date, const DateField *field) {
    return (int *)((char *)date + field->offset);
}

/* Fills the table on top. */
static void store_date(lua_State *state, struct tm *date) {
    for (const DateField *field = date_fields; field->name != NULL; field++) {
        set_integer_field(state, field->name, (lua_Integer)*member_of(date, field) + field->origin);
    }
    if (date->tm_isdst >= 0) {
        set_boolean_field(state, "isdst", date->tm_isdst);
    }
}

static int read_field(lua_State *state, const DateField *field) {
    bool is_absent = lua_getfield(state, 1, field->name) == LUA_TNIL;
    int is_integer;
    lua_Integer value = lua_tointegerx(state, -1, &is_integer);
    lua_pop(state, 1);
    if (is_absent && field->fallback != REQUIRED) {
        return field->fallback;
    }
    if (!is_integer) {
        luaL_error(state, "field '%s' %s", field->name,
                   is_absent ? "missing in date table" : "is not an integer");
    }
    int member;
    if (__builtin_sub_overflow(value, field->origin, &member)) {
        luaL_error(state, "field '%s' is out-of-bound", field->name);
    }
    return member;
}

int os_time(lua_State *state) {
    if (lua_isnoneornil(state, 1)) {
        return return_integer(state, time(NULL));
    }
    luaL_checktype(state, 1, LUA_TTABLE);
    struct tm date = {0};
    for (const DateField *field = date_fields; field->fallback != COMPUTED; field++) {
        *member_of(&date, field) = read_field(state, field);
    }
    date.tm_isdst = lua_getfield(state, 1, "isdst") == LUA_TNIL ? -1 : lua_toboolean(state, -1);

    time_t moment = mktime(&date);
    lua_settop(state, 1);
    store_date(state, &date);
    if (moment == -1) {
        return luaL_error(state, "time result cannot be represented in this installation");
    }
    return return_integer(state, moment);
}

int os_difftime(lua_State *state) {
    time_t later = luaL_checkinteger(state, 1);
    return return_number(state, difftime(later, luaL_checkinteger(state, 2)));
}

static bool is_among(char letter, const char *letters) {
    return letter != '\0' && strchr(letters, letter) != NULL;
}

/* The length of the C99 conversion that follows a '%', or 0. */
static size_t conversion_length(const char *text) {
    if (text[0] == 'E' || text[0] == 'O') {
        return is_among(text[1], text[0] == 'E' ? "cCxXyY" : "deHImMSuUVwWy") ? 2 : 0;
    }
    return is_among(text[0], "aAbBcCdDeFgGhHIjmMnprRStTuUVwWxXyYzZ%") ? 1 : 0;
}

static void push_formatted(lua_State *state, const char *format, const char *end,
                           const struct tm *date) {
    luaL_Buffer text;
    luaL_buffinit(state, &text);
    while (format < end) {
        if (*format != '%') {
            luaL_addchar(&text, *format++);
            continue;
        }
        size_t length = 1 + conversion_length(format + 1);
        if (length == 1) {
            luaL_argerror(state, 1,
                          lua_pushfstring(state, "invalid conversion specifier '%s'", format));
        }
        char conversion[4] = {0};
        memcpy(conversion, format, length);
        char *space = luaL_prepbuffsize(&text, CONVERSION_CAPACITY);
        luaL_addsize(&text, strftime(space, CONVERSION_CAPACITY, conversion, date));
        format += length;
    }
    luaL_pushresult(&text);
}

int os_date(lua_State *state) {
    size_t length;
    const char *format = luaL_optlstring(state, 1, "%c", &length);
    const char *end = format + length;
    time_t moment = luaL_opt(state, luaL_checkinteger, 2, time(NULL));
    bool is_universal = format[0] == '!';
    format += is_universal;

    struct tm date;
    if ((is_universal ? gmtime_r(&moment, &date) : localtime_r(&moment, &date)) == NULL) {
        return luaL_error(state, "date result cannot be represented in this installation");
    }
    if (strcmp(format, "*t") == 0) {
        lua_createtable(state, 0, sizeof date_fields / sizeof date_fields[0]);
        store_date(state, &date);
    } else {
        push_formatted(state, format, end, &date);
    }
    return 1;
}

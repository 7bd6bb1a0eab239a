#include "control/function_name.h"

#include <string.h>

#include "session/session.h"

static const char path_characters[] =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.:";

static bool is_path_character(char character) {
    return character != '\0' && strchr(path_characters, character);
}

static bool is_separator(char character) {
    return character == '.' || character == ':';
}

static const char *find_keyword(const char *line, const char *keyword) {
    for (const char *at = strstr(line, keyword); at; at = strstr(at + 1, keyword)) {
        if ((at == line || !is_path_character(at[-1])) && !is_path_character(at[strlen(keyword)])) {
            return at;
        }
    }
    return NULL;
}

static const char *skip_spaces_back(const char *line, const char *end) {
    while (end > line && (end[-1] == ' ' || end[-1] == '\t')) {
        end--;
    }
    return end;
}

/* The target of the assignment whose value starts at `value`. */
static char *read_assigned_name(const char *line, const char *value) {
    const char *end = skip_spaces_back(line, value);
    if (end == line || end[-1] != '=') {
        return strdup("");
    }
    const char *start = end = skip_spaces_back(line, end - 1);
    while (start > line && is_path_character(start[-1])) {
        start--;
    }
    return strndup(start, (size_t)(end - start));
}

static char *read_declared_name(const char *line) {
    const char *keyword = find_keyword(line, "function");
    if (!keyword) {
        return strdup("");
    }
    const char *name = keyword + strlen("function");
    name += strspn(name, " \t");
    size_t length = strspn(name, path_characters);
    return length > 0 ? strndup(name, length) : read_assigned_name(line, keyword);
}

const char *function_name(Code *code) {
    if (!code->name && code->first_line > 0) {
        char *line = sources_line_text(session.sources, code->unit->chunk, code->first_line);
        code->name = read_declared_name(line ? line : "");
        free(line);
    }
    return code->name ? code->name : "";
}

/* Whether `path` ends with the whole parts that make up `tail`. */
static bool ends_with_parts(const char *path, const char *tail) {
    size_t path_length = strlen(path);
    size_t tail_length = strlen(tail);
    if (tail_length == 0 || tail_length > path_length) {
        return false;
    }
    const char *rest = path + path_length - tail_length;
    for (size_t index = 0; index < tail_length; index++) {
        if (rest[index] != tail[index] &&
            !(is_separator(rest[index]) && is_separator(tail[index]))) {
            return false;
        }
    }
    return rest == path || is_separator(rest[-1]);
}

static void append_module_name(void *text, const SourceInfo *source) {
    text_append(text, source->name, strcspn(source->name, "."));
}

/* `function M.parse` in json.lua is known to its users as json.parse. */
static bool matches_as_module_member(const Code *code, const char *member, const char *wanted) {
    Text path = {0};
    sources_describe(session.sources, code->unit->chunk, 0, append_module_name, &path);
    text_append_string(&path, member);
    bool matches = ends_with_parts(wanted, text_string(&path));
    text_free(&path);
    return matches;
}

bool function_name_matches(Code *code, const char *wanted) {
    const char *declared = function_name(code);
    const char *member = strpbrk(declared, ".:");
    return ends_with_parts(declared, wanted) || (member && ends_with_parts(wanted, member + 1) &&
                                                 matches_as_module_member(code, member, wanted));
}

/* Replaces the value on top of the stack by what the path gives from it. */
static void follow_path(lua_State *thread, const char *path) {
    for (bool is_last = false; !is_last; path++) {
        size_t length = strcspn(path, ".:");
        if (lua_istable(thread, -1)) {
            lua_pushlstring(thread, path, length);
            lua_rawget(thread, -2);
        } else {
            lua_pushnil(thread);
        }
        lua_replace(thread, -2);
        path += length;
        is_last = *path == '\0';
    }
}

typedef struct Lookup {
    Target *target;
    const char *path;
    Code *code;
} Lookup;

static int look_up(lua_State *thread) {
    Lookup *lookup = lua_touserdata(thread, 1);
    compat_push_globals(thread);
    follow_path(thread, lookup->path);
    /* A module's own name may hold dots, so each separator is tried as its end. */
    const char *end = strpbrk(lookup->path, ".:");
    for (; end && !lua_isfunction(thread, -1); end = strpbrk(end + 1, ".:")) {
        lua_settop(thread, 1);
        if (compat_raw_get_field(thread, LUA_REGISTRYINDEX, "_LOADED") == LUA_TTABLE) {
            lua_pushlstring(thread, lookup->path, (size_t)(end - lookup->path));
            lua_rawget(thread, -2);
            follow_path(thread, end + 1);
        }
    }
    lookup->code = engine_function_code(lookup->target->engine, thread, -1);
    return 0;
}

Code *function_name_look_up(Target *target, const char *path) {
    Lookup lookup = {target, path, NULL};
    if (compat_protect(target->spare_thread, look_up, &lookup) != LUA_OK) {
        lua_pop(target->spare_thread, 1);
    }
    return lookup.code;
}

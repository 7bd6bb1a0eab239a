#include "core/stack/function_name.h"

#include <string.h>

#include "engine/compat/compat.h"
#include "syntax/syntax.h"

enum {
    /* Code that could be more functions than this is minified, and gets no name. */
    ALTERNATIVE_LIMIT = 8,
};

static const char anonymous[] = "anonymous function";
static const char alternative[] = " or ";

static bool is_separator(char character) {
    return character == '.' || character == ':';
}

/* The first function that starts on `line` or after it. */
static int find_first_function(const Syntax *syntax, int line) {
    int low = MAIN_FUNCTION + 1;
    for (int high = (int)syntax->functions.count; low < high;) {
        int middle = low + (high - low) / 2;
        if (syntax_function(syntax, middle)->first_line < line) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

/* Whether a function on the code's lines ends where the code does, if the engine knows columns. */
static bool ends_with_code(const Syntax *syntax, const SyntaxFunction *function, const Code *code) {
    int count = engine_instruction_count(code);
    int column = count > 0 ? engine_instruction(code, count - 1).column : 0;
    int last_token = syntax_node(syntax, function->node)->span.end - 1;
    return column == 0 || column == syntax_token(syntax, last_token)->column;
}

/* Appends it, unless it is one of the alternatives already. */
static void add_alternative(Text *names, const char *name) {
    for (const char *rest = text_string(names); rest[0];) {
        const char *end = strstr(rest, alternative);
        size_t length = end ? (size_t)(end - rest) : strlen(rest);
        if (length == strlen(name) && memcmp(rest, name, length) == 0) {
            return;
        }
        rest += length + (end ? strlen(alternative) : 0);
    }
    text_format(names, "%s%s", names->length > 0 ? alternative : "", name);
}

/* A stock Lua cannot tell apart the functions on one line, so their code has all their names. */
static char *read_name(const Syntax *syntax, const Code *code) {
    Text name = {0};
    int found = 0;
    for (int index = find_first_function(syntax, code->first_line);
         index < (int)syntax->functions.count && found <= ALTERNATIVE_LIMIT &&
         syntax_function(syntax, index)->first_line == code->first_line;
         index++) {
        const SyntaxFunction *function = syntax_function(syntax, index);
        if (function->last_line == code->last_line && ends_with_code(syntax, function, code)) {
            Text own = {0};
            syntax_function_name(syntax, index, &own);
            add_alternative(&name, own.length > 0 ? own.bytes : anonymous);
            text_free(&own);
            found++;
        }
    }
    if (found == 0 || found > ALTERNATIVE_LIMIT) {
        text_truncate(&name, 0);
        text_append_string(&name, anonymous);
    }
    return text_take(&name);
}

/* One reading of the text names all the functions of the unit. */
static void name_unit(Sources *sources, const Unit *unit) {
    Text text = {0};
    Syntax syntax = {0};
    bool is_read = sources_loaded_text(sources, unit->chunk, &text) != TEXT_UNKNOWN &&
                   syntax_read(&syntax, text_string(&text), text.length);
    for (size_t index = 0; index < unit->codes.count; index++) {
        Code *code = unit->codes.items[index];
        if (!code->name) {
            code->name = is_read ? read_name(&syntax, code) : strdup(anonymous);
        }
    }
    syntax_free(&syntax);
    text_free(&text);
}

const char *function_name(Sources *sources, Code *code) {
    if (!code->name) {
        name_unit(sources, code->unit);
    }
    return code->name ? code->name : anonymous;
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
static bool matches_as_module_member(Sources *sources, const Code *code, const char *member,
                                     const char *wanted) {
    Text path = {0};
    sources_describe(sources, code->unit->chunk, 0, append_module_name, &path);
    text_append_string(&path, member);
    bool matches = ends_with_parts(wanted, text_string(&path));
    text_free(&path);
    return matches;
}

static bool matches_declared(Sources *sources, const Code *code, const char *declared,
                             const char *wanted) {
    const char *member = strpbrk(declared, ".:");
    return ends_with_parts(declared, wanted) ||
           (member && ends_with_parts(wanted, member + 1) &&
            matches_as_module_member(sources, code, member, wanted));
}

bool function_name_matches(Sources *sources, Code *code, const char *wanted) {
    bool matches = false;
    for (const char *name = function_name(sources, code); name && !matches;) {
        const char *end = strstr(name, alternative);
        char *declared = strndup(name, end ? (size_t)(end - name) : strlen(name));
        matches =
            declared && !strchr(declared, ' ') && matches_declared(sources, code, declared, wanted);
        free(declared);
        name = end ? end + strlen(alternative) : NULL;
    }
    return matches;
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

typedef struct NameLookup {
    const Debuggee *debuggee;
    const char *path;
    Code *code;
} NameLookup;

static int look_up(lua_State *thread) {
    NameLookup *lookup = lua_touserdata(thread, 1);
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
    lookup->code = engine_function_code(lookup->debuggee->engine, thread, -1);
    return 0;
}

Code *function_name_look_up(const Debuggee *debuggee, const char *path) {
    NameLookup lookup = {debuggee, path, NULL};
    if (compat_protect(debuggee->spare_thread, look_up, &lookup) != LUA_OK) {
        lua_pop(debuggee->spare_thread, 1);
    }
    return lookup.code;
}

#include "library/io/read.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "library/support.h"
#include "platform/c_locale.h"
#include "platform/streams.h"

/* How much of a line is asked for at first. A longer line asks for as much again as it has. */
enum {
    LINE_PIECE = 128,
    LARGEST_LINE_PIECE = 1 << 16
};

/* The longest numeral that the format "n" accepts. */
enum {
    NUMERAL_CAPACITY = 200
};

/* fgets, but it gives the length, which strlen cannot when a line holds zero bytes. The space is
 * filled with newlines first: the first one is then either the line's own, just before fgets's
 * terminator, or a filler just after it. */
static size_t read_line_piece(FILE *file, char *space, size_t capacity) {
    memset(space, '\n', capacity);
    if (fgets(space, (int)capacity, file) == NULL) {
        return 0;
    }
    const char *newline = memchr(space, '\n', capacity);
    if (newline == NULL) {
        return capacity - 1;
    }
    size_t offset = (size_t)(newline - space);
    return offset + 1 < capacity && newline[1] == '\0' ? offset + 1 : offset - 1;
}

bool io_push_line(lua_State *state, FILE *file, bool keeps_newline) {
    luaL_Buffer line;
    luaL_buffinit(state, &line);
    bool has_newline = false;
    for (size_t piece = LINE_PIECE; !has_newline; piece *= piece < LARGEST_LINE_PIECE ? 2 : 1) {
        char *space = luaL_prepbuffsize(&line, piece);
        size_t length = read_line_piece(file, space, piece);
        luaL_addsize(&line, length);
        has_newline = length > 0 && space[length - 1] == '\n';
        if (length < piece - 1) {
            break;
        }
    }
    bool found = luaL_bufflen(&line) > 0;
    luaL_buffsub(&line, has_newline && !keeps_newline);
    luaL_pushresult(&line);
    return found;
}

/* Pushes up to `limit` bytes, and says whether there were any. The buffer grows with what arrives,
 * so a generous limit costs nothing. */
static bool push_bytes(lua_State *state, FILE *file, size_t limit) {
    luaL_Buffer bytes;
    luaL_buffinit(state, &bytes);
    for (size_t piece = LUAL_BUFFERSIZE; limit > 0; piece = luaL_bufflen(&bytes)) {
        size_t wanted = piece < limit ? piece : limit;
        size_t length = fread(luaL_prepbuffsize(&bytes, wanted), 1, wanted, file);
        luaL_addsize(&bytes, length);
        limit = length < wanted ? 0 : limit - length;
    }
    bool found = luaL_bufflen(&bytes) > 0;
    luaL_pushresult(&bytes);
    return found;
}

/* The longest prefix of the input that could begin a numeral. */
typedef struct Numeral {
    FILE *file;
    int next;
    size_t length; /* It keeps counting beyond the capacity. */
    char text[NUMERAL_CAPACITY + 1];
} Numeral;

static bool take_if(Numeral *numeral, bool condition) {
    if (!condition || numeral->length > NUMERAL_CAPACITY) {
        return false;
    }
    numeral->text[numeral->length++] = (char)numeral->next;
    if (numeral->length <= NUMERAL_CAPACITY) {
        numeral->next = stream_get_byte(numeral->file);
    }
    return true;
}

static bool take_either(Numeral *numeral, char one, char other) {
    return take_if(numeral, numeral->next == one || numeral->next == other);
}

static bool take_digits(Numeral *numeral, bool is_hexadecimal) {
    size_t start = numeral->length;
    while (take_if(numeral, is_hexadecimal ? isxdigit(numeral->next) : isdigit(numeral->next))) {
    }
    return numeral->length > start;
}

static void scan_numeral(Numeral *numeral) {
    do {
        numeral->next = stream_get_byte(numeral->file);
    } while (isspace(numeral->next));
    take_either(numeral, '+', '-');
    bool has_zero = take_if(numeral, numeral->next == '0');
    bool is_hexadecimal = has_zero && take_either(numeral, 'x', 'X');
    bool has_digits = take_digits(numeral, is_hexadecimal) || (has_zero && !is_hexadecimal);
    if (take_either(numeral, '.', locale_decimal_point()[0])) {
        has_digits |= take_digits(numeral, is_hexadecimal);
    }
    if (has_digits &&
        (is_hexadecimal ? take_either(numeral, 'p', 'P') : take_either(numeral, 'e', 'E'))) {
        take_either(numeral, '+', '-');
        take_digits(numeral, false);
    }
    ungetc(numeral->next, numeral->file);
}

static bool push_number(lua_State *state, FILE *file) {
    Numeral numeral = {.file = file};
    stream_lock(file);
    scan_numeral(&numeral);
    stream_unlock(file);
    if (numeral.length <= NUMERAL_CAPACITY && lua_stringtonumber(state, numeral.text) != 0) {
        return true;
    }
    lua_pushnil(state);
    return false;
}

/* Pushes one value, and says whether the format was satisfied. */
static bool push_by_format(lua_State *state, FILE *file, int argument) {
    if (lua_type(state, argument) == LUA_TNUMBER) {
        size_t limit = (size_t)luaL_checkinteger(state, argument);
        /* Asking for no bytes tests for the end of the file. */
        return push_bytes(state, file, limit) || (limit == 0 && ungetc(getc(file), file) != EOF);
    }
    const char *format = luaL_checkstring(state, argument);
    char letter = format[format[0] == '*']; /* Lua 5.2 required the star. */
    switch (letter) {
    case 'l':
    case 'L':
        return io_push_line(state, file, letter == 'L');
    case 'n':
        return push_number(state, file);
    case 'a':
        push_bytes(state, file, SIZE_MAX);
        return true;
    default:
        luaL_argerror(state, argument, "invalid format");
    }
}

int io_read_formats(lua_State *state, FILE *file, int first, int count) {
    luaL_checkstack(state, count + LUA_MINSTACK, "too many arguments");
    stream_clear_error(file);
    errno = 0;
    bool found = count == 0 ? io_push_line(state, file, false) : push_by_format(state, file, first);
    int pushed = 1;
    for (; found && pushed < count; pushed++) {
        found = push_by_format(state, file, first + pushed);
    }
    if (stream_has_error(file)) {
        return luaL_fileresult(state, false, NULL);
    }
    if (!found) {
        luaL_pushfail(state);
        lua_replace(state, -2);
    }
    return pushed;
}

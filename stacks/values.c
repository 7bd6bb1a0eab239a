#include "stacks/values.h"

#include <inttypes.h>
#include <string.h>

#include "stacks/layouts.h"
#include "text/encoding.h"

enum {
    PAYLOAD_SIZE = sizeof(uint64_t),
    NODE_BITS_LIMIT = 12,
    SHOWN_STRING_LENGTH = 100,
};

static const RemoteValue nil = {KIND_NIL, 0};

static LayoutKind kind_of_tag(const RemoteState *state, unsigned tag) {
    return remote_layout(state)->kinds[tag % LAYOUT_TAG_COUNT];
}

LayoutKind remote_kind(const RemoteState *state, uint64_t object) {
    LayoutKind kind =
        kind_of_tag(state, remote_byte(state, object, remote_layout(state)->object_tag));
    return object % sizeof(uint64_t) == 0 && kind >= KIND_SHORT_STRING ? kind : KIND_UNKNOWN;
}

static RemoteValue check(const RemoteState *state, LayoutKind kind, uint64_t payload) {
    if (kind == KIND_BOOLEAN) {
        kind = (uint32_t)payload ? KIND_TRUE : KIND_FALSE;
    } else if (kind >= KIND_SHORT_STRING && remote_kind(state, payload) != kind) {
        kind = KIND_UNKNOWN;
    } else if (kind == KIND_CLOSURE) {
        bool is_c = remote_byte(state, payload, remote_layout(state)->closure.is_c);
        kind = is_c ? KIND_C_CLOSURE : KIND_LUA_CLOSURE;
    }
    return (RemoteValue){kind, payload};
}

/* An object's tag is not checked yet, since that takes another read. */
static RemoteValue read_unchecked(const RemoteState *state, uint64_t payload, uint64_t tag) {
    uint64_t word = 0;
    if (!reader_copy(state->reader, payload, &word, sizeof word)) {
        return (RemoteValue){KIND_UNKNOWN, 0};
    }
    if (remote_layout(state)->family != FAMILY_LUAJIT) {
        return (RemoteValue){kind_of_tag(state, reader_byte(state->reader, tag)), word};
    }
    uint64_t high_tag = ~word >> LUAJIT_ADDRESS_BITS;
    if (high_tag > LUAJIT_INTEGER_TAG) {
        return (RemoteValue){KIND_FLOAT, word};
    }
    if (high_tag == LUAJIT_INTEGER_TAG) {
        return (RemoteValue){KIND_INTEGER, (uint64_t)(int64_t)(int32_t)word};
    }
    uint64_t address = word & ((UINT64_C(1) << LUAJIT_ADDRESS_BITS) - 1);
    return (RemoteValue){kind_of_tag(state, (unsigned)high_tag), address};
}

RemoteValue remote_value(const RemoteState *state, uint64_t slot) {
    RemoteValue value = read_unchecked(state, slot, slot + PAYLOAD_SIZE);
    return check(state, value.kind, value.payload);
}

/* ---- Strings ---- */

static bool is_string(LayoutKind kind) {
    return kind == KIND_SHORT_STRING || kind == KIND_LONG_STRING;
}

static int64_t string_length(const RemoteState *state, uint64_t string, LayoutKind kind) {
    const LuaLayout *layout = remote_layout(state);
    if (kind == KIND_SHORT_STRING && layout->string.short_length) {
        return remote_byte(state, string, layout->string.short_length);
    }
    return layout->family == FAMILY_LUAJIT
               ? remote_int(state, string, layout->string.length)
               : (int64_t)remote_word(state, string, layout->string.length);
}

/* Every string ends with a NUL, which checks its length. */
int64_t remote_append_string(const RemoteState *state, uint64_t string, size_t limit, Text *text) {
    const LuaLayout *layout = remote_layout(state);
    LayoutKind kind = remote_kind(state, string);
    int64_t length = is_string(kind) ? string_length(state, string, kind) : -1;
    uint64_t bytes = kind == KIND_LONG_STRING && layout->string.has_long_pointer
                         ? remote_word(state, string, layout->string.bytes)
                         : string + (uint64_t)layout->string.bytes;
    char end = 0;
    if (length < 0 || !reader_copy(state->reader, bytes + (uint64_t)length, &end, 1) || end) {
        return -1;
    }
    size_t count = (uint64_t)length < limit ? (size_t)length : limit;
    char *copy = text_extend(text, count);
    return copy && reader_copy(state->reader, bytes, copy, count) ? length : -1;
}

/* ---- Tables ---- */

void remote_visit_fields(const RemoteState *state, RemoteValue table, FieldVisitor *visit,
                         void *context) {
    const LuaLayout *layout = remote_layout(state);
    if (table.kind != KIND_TABLE) {
        return;
    }
    uint32_t mask =
        layout->table.node_mask
            ? (uint32_t)remote_int(state, table.payload, layout->table.node_mask)
            : ~(UINT32_MAX << remote_byte(state, table.payload, layout->table.node_bits) % 32);
    uint64_t node = remote_word(state, table.payload, layout->table.nodes);
    for (uint32_t index = 0; index <= mask && mask >> NODE_BITS_LIMIT == 0; index++) {
        RemoteValue key = read_unchecked(state, node + (uint64_t)layout->table.key,
                                         node + (uint64_t)layout->table.key_tag);
        RemoteValue value = read_unchecked(state, node, node + PAYLOAD_SIZE);
        if (is_string(key.kind) && value.kind > KIND_NIL) {
            visit(context, key.payload, check(state, value.kind, value.payload));
        }
        node += (uint64_t)layout->table.node_size;
    }
}

typedef struct KeySearch {
    const RemoteState *state;
    const char *name;
    Text key;
    RemoteValue value;
} KeySearch;

static void compare_key(void *context, uint64_t key, RemoteValue value) {
    KeySearch *search = context;
    size_t length = strlen(search->name);
    text_truncate(&search->key, 0);
    if (remote_append_string(search->state, key, length, &search->key) == (int64_t)length &&
        strcmp(text_string(&search->key), search->name) == 0) {
        search->value = value;
    }
}

RemoteValue remote_field(const RemoteState *state, RemoteValue table, const char *name) {
    KeySearch search = {.state = state, .name = name, .value = nil};
    remote_visit_fields(state, table, compare_key, &search);
    text_free(&search.key);
    return search.value;
}

RemoteValue remote_metatable(const RemoteState *state, RemoteValue value) {
    const LuaLayout *layout = remote_layout(state);
    if (value.kind != KIND_TABLE && value.kind != KIND_USERDATA) {
        return nil;
    }
    int offset =
        value.kind == KIND_TABLE ? layout->table.metatable : layout->table.userdata_metatable;
    uint64_t metatable = remote_word(state, value.payload, offset);
    return remote_kind(state, metatable) == KIND_TABLE ? (RemoteValue){KIND_TABLE, metatable} : nil;
}

RemoteValue remote_modules(const RemoteState *state) {
    return remote_field(state, remote_value(state, state->registry), "_LOADED");
}

/* ---- Showing ---- */

static void append_float(const RemoteState *state, uint64_t bits, Text *text) {
    double number;
    memcpy(&number, &bits, sizeof number);
    size_t start = text->length;
    text_format(text, "%.14g", number);
    const char *digits = text_string(text) + start;
    if (remote_layout(state)->minor_version >= 3 && !digits[strspn(digits, "-0123456789")]) {
        text_append_string(text, ".0");
    }
}

static bool append_quoted(const RemoteState *state, uint64_t string, Text *text) {
    Text bytes = {0};
    int64_t length = remote_append_string(state, string, SHOWN_STRING_LENGTH + 1, &bytes);
    if (length >= 0) {
        const char *start = text_string(&bytes);
        text_append_quoted(text, start,
                           utf8_prefix_length(start, bytes.length, SHOWN_STRING_LENGTH));
    }
    if (length > SHOWN_STRING_LENGTH) {
        text_format(text, "... (%" PRId64 " bytes)", length);
    }
    text_free(&bytes);
    return length >= 0;
}

const char *remote_describe(const RemoteState *state, RemoteValue value, Text *text) {
    static const char *const types[KIND_PROTOTYPE] = {
        [KIND_TABLE] = "table",          [KIND_LIGHT_FUNCTION] = "function",
        [KIND_LUA_CLOSURE] = "function", [KIND_C_CLOSURE] = "function",
        [KIND_USERDATA] = "userdata",    [KIND_LIGHT_USERDATA] = "userdata",
        [KIND_THREAD] = "thread",        [KIND_CDATA] = "cdata",
    };
    if (value.kind == KIND_NIL) {
        text_append_string(text, "nil");
        return "nil";
    }
    if (value.kind == KIND_FALSE || value.kind == KIND_TRUE) {
        text_append_string(text, value.kind == KIND_TRUE ? "true" : "false");
        return "boolean";
    }
    if (value.kind == KIND_INTEGER) {
        text_format(text, "%" PRId64, (int64_t)value.payload);
        return "number";
    }
    if (value.kind == KIND_FLOAT) {
        append_float(state, value.payload, text);
        return "number";
    }
    if (is_string(value.kind) && append_quoted(state, value.payload, text)) {
        return "string";
    }
    const char *type = value.kind < COUNT_OF(types) ? types[value.kind] : NULL;
    /* LuaJIT keeps only a part of a light userdata's address in the value. */
    if (value.kind == KIND_LIGHT_USERDATA && remote_layout(state)->family == FAMILY_LUAJIT) {
        text_append_string(text, "light userdata");
    } else if (type && value.kind != KIND_USERDATA && value.kind != KIND_CDATA) {
        text_format(text, "%s: 0x%" PRIx64, type, value.payload);
    } else {
        /* `print` shows the address of a userdata's content, which is not that of the object. */
        text_append_string(text, type ? type : "(unreadable)");
    }
    return type ? type : "unknown";
}

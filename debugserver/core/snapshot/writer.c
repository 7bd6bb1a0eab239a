#include "core/snapshot/writer.h"

#include <math.h>
#include <string.h>

#include "core/evaluate/cdata.h"
#include "engine/heap.h"
#include "text/hash.h"

/* The writer's own stack. */
enum {
    QUEUE_INDEX = 1,
    MODE_INDEX,
    OBJECT_INDEX,
};

enum {
    BYTES_PER_NUMBER = 8,
    REGION_BYTES = 32 << 10,
    DESCRIPTION_CAPACITY = 256,
};

/* Every whole float of less than this size is exact. */
static const double EXACT_FLOAT_LIMIT = 0x1p53;

/* ---- Numbering ---- */

static uint32_t next_number(StateWriter *writer, SnapshotSection section) {
    if (writer->counts[section] == SNAPSHOT_COUNT_LIMIT) {
        encoder_fail(&writer->encoder, "the state has too many objects");
    }
    return writer->counts[section]++;
}

static bool run_out_of_memory(StateWriter *writer) {
    encoder_fail(&writer->encoder, "there is not enough memory");
    return false;
}

static bool enter_region(StateWriter *writer, uint64_t region) {
    uint32_t *numbers = word_map_get(&writer->regions, region);
    if (!numbers) {
        numbers = memory_allocate_cleared(REGION_BYTES / BYTES_PER_NUMBER * sizeof *numbers);
        if (!numbers || !word_map_set(&writer->regions, region, numbers)) {
            memory_free(numbers);
            return run_out_of_memory(writer);
        }
    }
    writer->last_region = region;
    writer->last_numbers = numbers;
    return true;
}

bool writer_number_address(StateWriter *writer, SnapshotSection section, uintptr_t address,
                           uint32_t *number) {
    uint64_t region = address / REGION_BYTES + 1;
    if (region != writer->last_region && !enter_region(writer, region)) {
        *number = 0;
        return false;
    }
    uint32_t *place = &writer->last_numbers[address % REGION_BYTES / BYTES_PER_NUMBER];
    bool is_new = *place == 0;
    if (is_new) {
        *place = next_number(writer, section) + 1;
    }
    *number = *place - 1;
    return is_new;
}

bool writer_find_address(const StateWriter *writer, uintptr_t address, uint32_t *number) {
    const uint32_t *numbers = word_map_get(&writer->regions, address / REGION_BYTES + 1);
    uint32_t known = numbers ? numbers[address % REGION_BYTES / BYTES_PER_NUMBER] : 0;
    *number = known - 1;
    return known > 0;
}

bool writer_number_hash(StateWriter *writer, SnapshotSection section, uint64_t hash,
                        uint32_t *number) {
    uint64_t key = word_mix(hash) + section;
    key += key == 0;
    uintptr_t known = (uintptr_t)word_map_get(&writer->others, key);
    *number = known ? (uint32_t)known - 1 : next_number(writer, section);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): it is never followed. */
    return !known && (word_map_set(&writer->others, key, (void *)((uintptr_t)*number + 1)) ||
                      run_out_of_memory(writer));
}

/* ---- Values ---- */

static void put_string_record(StateWriter *writer, const char *bytes, size_t length, size_t size) {
    SectionWriter *strings = writer_section(writer, SECTION_STRINGS);
    writer->written_size += size;
    encode_number(strings, size);
    encode_text(strings, bytes, length);
}

void writer_put_name(StateWriter *writer, SectionWriter *section, const char *name) {
    if (!name) {
        encode_special(section, SPECIAL_NIL);
        return;
    }
    size_t length = strlen(name);
    uint32_t number;
    if (writer_number_hash(writer, SECTION_STRINGS, hash_bytes(name, length), &number)) {
        put_string_record(writer, name, length, 0);
    }
    encode_tagged(section, ENCODED_STRING, number);
}

/* The bytes of a string of Lua 5.5's may lie anywhere, but it has an address of its own. */
static void put_string(StateWriter *writer, SectionWriter *section, int index) {
    lua_State *thread = writer->thread;
    const void *address =
        LUA_VERSION_NUM >= 504 ? lua_topointer(thread, index) : lua_tostring(thread, index);
    uint32_t number;
    if (writer_number_address(writer, SECTION_STRINGS, (uintptr_t)address, &number)) {
        size_t length;
        const char *bytes = lua_tolstring(thread, index, &length);
        put_string_record(writer, bytes, length, footprint_of(&writer->footprint, thread, index));
    }
    encode_tagged(section, ENCODED_STRING, number);
}

/* Where all numbers are floats, a whole one shows as an integer does. */
static void put_number(lua_State *thread, SectionWriter *section, int index) {
    if (compat_is_integer(thread, index)) {
        encode_integer(section, lua_tointeger(thread, index));
        return;
    }
    double number = lua_tonumber(thread, index);
    if (!COMPAT_HAS_INTEGERS && fabs(number) <= EXACT_FLOAT_LIMIT &&
        number == (double)(int64_t)number && (number != 0 || !signbit(number))) {
        encode_integer(section, (int64_t)number);
        return;
    }
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    encode_wide(section, SPECIAL_FLOAT, bits);
}

/* C functions may be closer together than objects are, and the address of an empty userdata or
 * cdata is that of whatever follows it. */
static void put_reference(StateWriter *writer, SectionWriter *section, int index, int type) {
    lua_State *thread = writer->thread;
    uintptr_t address = (uintptr_t)lua_topointer(thread, index);
    bool is_plain = LUA_VERSION_NUM >= 502 && type == LUA_TFUNCTION &&
                    (uintptr_t)lua_tocfunction(thread, index) == address;
    address -= type == LUA_TUSERDATA || type == COMPAT_TYPE_CDATA;
    uint32_t number;
    if (is_plain ? writer_number_hash(writer, SECTION_OBJECTS, address, &number)
                 : writer_number_address(writer, SECTION_OBJECTS, address, &number)) {
        lua_pushvalue(thread, index);
        lua_rawseti(thread, QUEUE_INDEX, (int)number + 1);
    }
    encode_tagged(section, ENCODED_OBJECT, number);
}

static void put_value(StateWriter *writer, SectionWriter *section, int index) {
    lua_State *thread = writer->thread;
    int type = lua_type(thread, index);
    if (type == LUA_TNUMBER) {
        put_number(thread, section, index);
    } else if (type == LUA_TSTRING) {
        put_string(writer, section, index);
    } else if ((type >= LUA_TTABLE && type <= LUA_TTHREAD) || type == COMPAT_TYPE_CDATA) {
        put_reference(writer, section, index, type);
    } else if (type == LUA_TBOOLEAN) {
        encode_special(section, lua_toboolean(thread, index) ? SPECIAL_TRUE : SPECIAL_FALSE);
    } else if (type == LUA_TLIGHTUSERDATA) {
        encode_wide(section, SPECIAL_POINTER, (uintptr_t)lua_touserdata(thread, index));
    } else {
        encode_special(section, SPECIAL_NIL);
    }
}

void writer_put_top(StateWriter *writer, SectionWriter *section) {
    put_value(writer, section, lua_gettop(writer->thread));
    lua_pop(writer->thread, 1);
}

/* ---- Objects ---- */

SectionWriter *writer_start_object(StateWriter *writer, int index, SavedKind kind,
                                   size_t extra_size) {
    SectionWriter *section = writer_section(writer, SECTION_OBJECTS);
    uintptr_t address = (uintptr_t)lua_topointer(writer->thread, index);
    size_t size = footprint_of(&writer->footprint, writer->thread, index) + extra_size;
    encode_number(section, kind);
    encode_number(section, fold_sign((int64_t)((uint64_t)address - writer->last_address)));
    encode_number(section, size);
    writer->last_address = address;
    writer->written_size += size;
    return section;
}

/* Of the tables that have the metatable on top of the stack. */
static unsigned read_weak_mode(lua_State *thread) {
    lua_pushvalue(thread, MODE_INDEX);
    lua_rawget(thread, -2);
    const char *mode = lua_type(thread, -1) == LUA_TSTRING ? lua_tostring(thread, -1) : "";
    lua_pop(thread, 1);
    return (strchr(mode, 'k') ? SAVED_WEAK_KEYS : 0) | (strchr(mode, 'v') ? SAVED_WEAK_VALUES : 0);
}

static SectionWriter *start_with_metatable(StateWriter *writer, SavedKind kind, bool is_hidden) {
    lua_State *thread = writer->thread;
    SectionWriter *section = writer_start_object(writer, OBJECT_INDEX, kind, 0);
    unsigned flags = 0;
    if (!is_hidden && lua_getmetatable(thread, OBJECT_INDEX)) {
        flags = kind == SAVED_TABLE ? read_weak_mode(thread) : 0;
        writer_put_top(writer, section);
    } else {
        encode_special(section, SPECIAL_NIL);
    }
    encode_number(section, flags);
    encode_number(section, is_hidden ? 0 : compat_raw_length(thread, OBJECT_INDEX));
    return section;
}

static bool is_position(lua_State *thread, int index, int64_t position) {
    return lua_type(thread, index) == LUA_TNUMBER &&
           lua_tonumber(thread, index) == (lua_Number)position;
}

/* A traversal starts with the array part, whose keys need not be written. */
static void put_table(StateWriter *writer) {
    enum {
        KEY_INDEX = OBJECT_INDEX + 1,
        VALUE_INDEX,
    };
    lua_State *thread = writer->thread;
    bool is_hidden = lua_topointer(thread, OBJECT_INDEX) == writer->hidden_table ||
                     heap_is_hidden(thread, OBJECT_INDEX);
    SectionWriter *section = start_with_metatable(writer, SAVED_TABLE, is_hidden);
    lua_pushnil(thread);
    bool has_entry = !is_hidden && lua_next(thread, OBJECT_INDEX);
    for (int64_t position = 1; has_entry && is_position(thread, KEY_INDEX, position); position++) {
        put_value(writer, section, VALUE_INDEX);
        lua_settop(thread, KEY_INDEX);
        has_entry = lua_next(thread, OBJECT_INDEX);
    }
    encode_special(section, SPECIAL_END);
    for (; has_entry; has_entry = lua_next(thread, OBJECT_INDEX)) {
        put_value(writer, section, KEY_INDEX);
        put_value(writer, section, VALUE_INDEX);
        lua_settop(thread, KEY_INDEX);
    }
    encode_special(section, SPECIAL_END);
}

static void put_userdata(StateWriter *writer) {
    SectionWriter *section = start_with_metatable(writer, SAVED_USERDATA, false);
    for (int number = 1; compat_push_user_value(writer->thread, OBJECT_INDEX, number); number++) {
        writer_put_top(writer, section);
    }
    encode_special(section, SPECIAL_END);
}

/* The program may have put a function of its own there, which must not run. */
static bool push_ffi_function(lua_State *thread, const char *name) {
    compat_push_library_field(thread, "ffi", name);
    return lua_iscfunction(thread, -1);
}

/* Only a number's text is asked for, since no metamethod of the program's can give that. */
static void describe_cdata(lua_State *thread, char text[DESCRIPTION_CAPACITY]) {
    const char *type = cdata_push_type_name(thread, OBJECT_INDEX);
    bool is_number = strcmp(type, "int64_t") == 0 || strcmp(type, "uint64_t") == 0;
    if (is_number && luaL_callmeta(thread, OBJECT_INDEX, "__tostring")) {
        snprintf(text, DESCRIPTION_CAPACITY, "%s", lua_tostring(thread, -1));
    } else {
        snprintf(text, DESCRIPTION_CAPACITY, "cdata<%.200s>", type);
    }
}

static void put_cdata(StateWriter *writer) {
    lua_State *thread = writer->thread;
    char description[DESCRIPTION_CAPACITY] = "cdata";
    size_t size = 0;
    if (push_ffi_function(thread, "typeof") && push_ffi_function(thread, "sizeof")) {
        lua_pushvalue(thread, OBJECT_INDEX);
        lua_pushinteger(thread, 0); /* A type of variable length needs a count. */
        lua_call(thread, 2, 1);
        size = (size_t)lua_tonumber(thread, -1);
        describe_cdata(thread, description);
    }
    SectionWriter *section = writer_start_object(writer, OBJECT_INDEX, SAVED_CDATA, size);
    writer_put_name(writer, section, description);
    encode_special(section, SPECIAL_END);
}

void writer_push_object(const StateWriter *writer, uint32_t number) {
    lua_rawgeti(writer->thread, QUEUE_INDEX, (int)number + 1);
}

void writer_put_objects(StateWriter *writer) {
    lua_State *thread = writer->thread;
    while (writer->written_objects < writer->counts[SECTION_OBJECTS] && !writer->encoder.failure) {
        lua_settop(thread, OBJECT_INDEX - 1);
        writer_push_object(writer, writer->written_objects++);
        int type = lua_type(thread, OBJECT_INDEX);
        if (type == LUA_TTABLE) {
            put_table(writer);
        } else if (type == LUA_TFUNCTION) {
            writer_put_function(writer, OBJECT_INDEX);
        } else if (type == LUA_TUSERDATA) {
            put_userdata(writer);
        } else if (type == LUA_TTHREAD) {
            writer_put_coroutine(writer, OBJECT_INDEX);
        } else {
            put_cdata(writer);
        }
    }
}

/* ---- Lifetime ---- */

void writer_begin(StateWriter *writer, const void *hidden_key) {
    lua_State *thread = writer->thread;
    lua_settop(thread, 0);
    luaL_checkstack(thread, 2 * LUA_MINSTACK, NULL);
    /* In a finalizer, Lua 5.4 gives less than 0. */
    int kilobytes = lua_gc(thread, LUA_GCCOUNT, 0);
    writer->heap_size = kilobytes > 0 ? (uint64_t)kilobytes * 1024 : 0;
    writer->footprint = footprint_learn(thread);
    writer->is_luajit = compat_is_luajit(thread);
    if (hidden_key) {
        compat_raw_get_pointer(thread, LUA_REGISTRYINDEX, hidden_key);
        writer->hidden_table = lua_topointer(thread, -1);
        lua_pop(thread, 1);
    }
    lua_newtable(thread);
    lua_pushliteral(thread, "__mode");
}

int writer_percentage(const StateWriter *writer) {
    return writer->written_size < writer->heap_size
               ? (int)(writer->written_size * 100 / writer->heap_size)
               : 99;
}

void writer_free(StateWriter *writer) {
    for (size_t slot = 0; slot < writer->regions.capacity; slot++) {
        memory_free(writer->regions.entries[slot].value);
    }
    word_map_free(&writer->regions);
    word_map_free(&writer->others);
    memory_free(writer);
}

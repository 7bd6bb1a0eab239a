#include "engine/fingerprints.h"

#include <limits.h>

#include "engine/word_map.h"
#include "platform/host.h"

static _Thread_local bool is_making_state;

static uint64_t add(uint64_t digest, uint64_t word) {
    return word_mix(word_mix(digest) + word) | 1;
}

/* The lines between the first of the text and `end`, where a host may have code of its own. */
static uint64_t digest_top_level(const Outline *outline, int end) {
    uint64_t digest = add(0, SAME_TOP_LEVEL);
    for (size_t index = 0, previous = 0; index < outline->line_count; index++) {
        int line = outline->lines[index];
        if (1 < line && line < end && (size_t)line != previous) {
            digest = add(digest, (unsigned)line);
            previous = (size_t)line;
        }
    }
    return digest;
}

static int find_last_line(const Outline *outline) {
    int last = 0;
    for (size_t index = 0; index < outline->line_count; index++) {
        last = outline->lines[index] > last ? outline->lines[index] : last;
    }
    return last;
}

static void compile(const char *text, size_t length, Digests *digests);

Fingerprint fingerprint_of_lines(const Outline *outline) {
    Fingerprint print = {
        .first_line = outline->first_line, .last_line = outline->last_line, .compile = compile};
    uint64_t range =
        print.first_line == 0 ? 0 : add((unsigned)print.first_line, (unsigned)outline->last_line);
    uint64_t instructions = add(range, SAME_INSTRUCTIONS);
    uint64_t lines = add(range, SAME_LINES);
    for (size_t index = 0; index < outline->line_count; index++) {
        int line = outline->lines[index];
        instructions = add(instructions, (unsigned)line);
        lines = index > 0 && line == outline->lines[index - 1] ? lines : add(lines, (unsigned)line);
    }
    print.digests[SAME_INSTRUCTIONS] = instructions;
    print.digests[SAME_LINES] = lines;
    /* With no such line, it can only be the chunk that makes a wrapper. */
    uint64_t top = digest_top_level(outline, find_last_line(outline));
    bool says_nothing = top == digest_top_level(outline, 0);
    if (print.first_line <= 1 &&
        (!says_nothing ||
         (print.first_line == 0 && (!outline->instructions || outline->child_count == 1)))) {
        print.digests[SAME_TOP_LEVEL] = top;
    }
    return print;
}

static Fingerprint fingerprint_of_names(const Outline *outline) {
    Fingerprint print = fingerprint_of_lines(outline);
    /* A host may add locals to the top level, but to no other function. */
    uint64_t names = 0;
    for (size_t index = 0; index < outline->local_count; index++) {
        names = add(names, outline->locals[index].name_hash);
    }
    print.digests[SAME_INSTRUCTIONS] = add(print.digests[SAME_INSTRUCTIONS], names);
    print.digests[SAME_LINES] = add(print.digests[SAME_LINES], print.first_line > 0 ? names : 0);
    return print;
}

typedef struct DumpReading {
    Fingerprints prints;
    Digests waiting; /* For their parents, which come later. */
    Digests all;     /* That a function of this text may come with. */
    bool has_failed;
} DumpReading;

static bool add_digests(Digests *all, const Fingerprint *print) {
    return (print->digests[SAME_CODE] == 0 || ARRAY_PUSH(all, print->digests[SAME_CODE])) &&
           ARRAY_PUSH(all, print->digests[SAME_INSTRUCTIONS]) &&
           ARRAY_PUSH(all, print->digests[SAME_LINES]);
}

static void read_outline(void *context, const Outline *outline) {
    DumpReading *reading = context;
    if (reading->has_failed) {
        return;
    }
    Fingerprint print = fingerprint_of_lines(outline);
    reading->has_failed = !add_digests(&reading->all, &print);
    print = fingerprint_of_names(outline);
    uint64_t code = add(print.digests[SAME_INSTRUCTIONS], outline->hash);
    for (size_t child = 0; child < outline->child_count; child++) {
        code = add(code, reading->waiting.items[--reading->waiting.count]);
    }
    print.digests[SAME_CODE] = code;
    reading->has_failed |= !ARRAY_PUSH(&reading->prints, print) ||
                           !ARRAY_PUSH(&reading->waiting, code) ||
                           !add_digests(&reading->all, &print);
    if (outline->first_line == 0) {
        reading->has_failed |=
            !ARRAY_PUSH(&reading->all, digest_top_level(outline, 0)) ||
            !ARRAY_PUSH(&reading->all, digest_top_level(outline, find_last_line(outline))) ||
            !ARRAY_PUSH(&reading->all, digest_top_level(outline, INT_MAX));
    }
}

static DumpReading read_dump(const Text *dump) {
    DumpReading reading = {0};
    if (!outline_read(dump, read_outline, &reading) || reading.has_failed) {
        ARRAY_FREE(&reading.prints);
        ARRAY_FREE(&reading.all);
    }
    ARRAY_FREE(&reading.waiting);
    return reading;
}

Fingerprints fingerprints_of_dump(const Text *dump) {
    DumpReading reading = read_dump(dump);
    ARRAY_FREE(&reading.all);
    return reading.prints;
}

bool fingerprints_is_making_state(void) {
    return is_making_state;
}

/* A scratch state leaves the program's heap and its collector alone. */
static void compile(const char *text, size_t length, Digests *digests) {
    is_making_state = true;
    lua_State *scratch = HOST_HAS(luaL_newstate, "luaL_newstate") ? luaL_newstate() : NULL;
    is_making_state = false;
    if (!scratch) {
        return;
    }
    Text dump = {0};
    bool is_dumped = compat_load_text(scratch, text, length, "=moonstep") == LUA_OK &&
                     outline_dump(scratch, &dump);
    lua_close(scratch);
    DumpReading reading = is_dumped ? read_dump(&dump) : (DumpReading){0};
    *digests = reading.all;
    ARRAY_FREE(&reading.prints);
    text_free(&dump);
}

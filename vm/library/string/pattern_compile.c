#include <ctype.h>
#include <string.h>

#include "library/string/pattern.h"
#include "library/support.h"
#include "moonstep_rewind.h"

enum {
    ASCII_SIZE = 128
};

typedef struct Class {
    int (*test)(int byte);
    int range_count;
    uint8_t ranges[4][2]; /* Its ASCII members, in order. */
} Class;

static int is_zero(int byte) {
    return byte == 0;
}

static const char class_letters[] = "acdglpsuwxz";

static const Class classes[] = {
    {isalpha, 2, {{'A', 'Z'}, {'a', 'z'}}},
    {iscntrl, 2, {{0, 0x1F}, {0x7F, 0x7F}}},
    {isdigit, 1, {{'0', '9'}}},
    {isgraph, 1, {{'!', '~'}}},
    {islower, 1, {{'a', 'z'}}},
    {ispunct, 4, {{'!', '/'}, {':', '@'}, {'[', '`'}, {'{', '~'}}},
    {isspace, 2, {{'\t', '\r'}, {' ', ' '}}},
    {isupper, 1, {{'A', 'Z'}}},
    {isalnum, 3, {{'0', '9'}, {'A', 'Z'}, {'a', 'z'}}},
    {isxdigit, 3, {{'0', '9'}, {'A', 'F'}, {'a', 'f'}}},
    {is_zero, 1, {{0, 0}}},
};

/* Step's `classes` has two bits for each: the class, and then its upper-case complement. */
bool pattern_locale_accepts(const PatternStep *step, uint8_t byte) {
    for (uint32_t rest = step->classes; rest != 0; rest &= rest - 1) {
        int bit = __builtin_ctz(rest);
        if ((classes[bit / 2].test(byte) == 0) == bit % 2) {
            return !step->is_complement;
        }
    }
    return step->is_complement;
}

static const uint8_t any_byte[SET_SIZE] = {[0 ... SET_SIZE - 1] = SET_IN};

/* All sets of one byte are windows onto the same array. */
static const uint8_t *only_byte(uint8_t byte) {
    static const uint8_t one_member[2 * SET_SIZE] = {[SET_SIZE] = SET_IN};
    return one_member + SET_SIZE - byte;
}

typedef struct Compiler {
    Pattern *pattern;
    const uint8_t *next;
    const uint8_t *end;
    PatternStep *step; /* The one being built. */
    uint8_t *free_sets;
} Compiler;

static bool next_is(const Compiler *compiler, uint8_t byte) {
    return compiler->next < compiler->end && *compiler->next == byte;
}

static bool take(Compiler *compiler, uint8_t byte) {
    bool found = next_is(compiler, byte);
    compiler->next += found;
    return found;
}

static PatternStepKind malformed(Compiler *compiler, const char *problem) {
    compiler->step->problem = problem;
    compiler->next = compiler->end;
    return STEP_MALFORMED;
}

static uint8_t *start_set(Compiler *compiler) {
    uint8_t *set = memset(compiler->free_sets, SET_OUT, SET_SIZE);
    compiler->free_sets += SET_SIZE;
    compiler->step->set = set;
    return set;
}

static void add_range(uint8_t *set, int first, int last) {
    if (first <= last) {
        memset(set + first, SET_IN, (size_t)last - (size_t)first + 1);
    }
}

/* The class that `%letter` names, or NULL if it stands for the letter itself. */
static const Class *find_class(uint8_t letter) {
    const char *found = memchr(class_letters, letter | ('a' - 'A'), sizeof class_letters - 1);
    return found == NULL ? NULL : &classes[found - class_letters];
}

static void add_escaped(PatternStep *step, uint8_t *set, uint8_t letter) {
    const Class *class = find_class(letter);
    if (class == NULL) {
        set[letter] = SET_IN;
        return;
    }
    bool is_complement = letter < 'a';
    int gap_start = 0;
    for (int index = 0; index < class->range_count; index++) {
        const uint8_t *range = class->ranges[index];
        add_range(set, is_complement ? gap_start : range[0],
                  is_complement ? range[0] - 1 : range[1]);
        gap_start = range[1] + 1;
    }
    if (is_complement) {
        add_range(set, gap_start, ASCII_SIZE - 1);
    }
    for (int byte = ASCII_SIZE; byte < SET_SIZE; byte++) {
        set[byte] |= SET_ASK_LOCALE;
    }
    step->classes |= 1U << (2 * (class - classes) + is_complement);
}

/* The ']' that ends a set whose members start at `member`, or NULL. The first is never the end. */
static const uint8_t *find_set_end(const uint8_t *member, const uint8_t *end) {
    while (member < end) {
        member += *member == '%' ? 2 : 1;
        if (member < end && *member == ']') {
            return member;
        }
    }
    return NULL;
}

/* Compiles what follows a '['. */
static PatternStepKind compile_set(Compiler *compiler, PatternStepKind kind) {
    PatternStep *step = compiler->step;
    step->is_complement = take(compiler, '^');
    const uint8_t *last = find_set_end(compiler->next, compiler->end);
    if (last == NULL) {
        return malformed(compiler, "malformed pattern (missing ']')");
    }
    uint8_t *set = start_set(compiler);
    for (const uint8_t *member = compiler->next; member < last; member++) {
        if (member[0] == '%') {
            add_escaped(step, set, *++member);
        } else if (member + 2 < last && member[1] == '-') {
            add_range(set, member[0], member[2]);
            member += 2;
        } else {
            set[*member] = SET_IN;
        }
    }
    if (step->is_complement) {
        for (int byte = 0; byte < SET_SIZE; byte++) {
            set[byte] ^= set[byte] == SET_ASK_LOCALE ? 0 : SET_IN;
        }
    }
    compiler->next = last + 1;
    return kind;
}

static PatternStepKind compile_open(Compiler *compiler) {
    Pattern *pattern = compiler->pattern;
    if (pattern->capture_count == PATTERN_MAXIMUM_CAPTURES) {
        return malformed(compiler, "too many captures");
    }
    int capture = pattern->capture_count++;
    *(take(compiler, ')') ? &pattern->position_captures : &pattern->unfinished_captures) |=
        1U << capture;
    compiler->step->operand = (uint8_t)capture;
    return STEP_OPEN;
}

static PatternStepKind compile_close(Compiler *compiler) {
    uint32_t *unfinished = &compiler->pattern->unfinished_captures;
    if (*unfinished == 0) {
        return malformed(compiler, "invalid pattern capture");
    }
    int innermost = 31 - __builtin_clz(*unfinished);
    *unfinished ^= 1U << innermost;
    compiler->step->operand = (uint8_t)innermost;
    return STEP_CLOSE;
}

static PatternStepKind compile_back_reference(Compiler *compiler, int number) {
    const Pattern *pattern = compiler->pattern;
    if (number == 0 || number > pattern->capture_count ||
        pattern->unfinished_captures & 1U << (number - 1)) {
        compiler->step->operand = (uint8_t)number;
        return malformed(compiler, "invalid capture index %%%d");
    }
    compiler->step->operand = (uint8_t)(number - 1);
    return STEP_BACK_REFERENCE;
}

static PatternStepKind compile_balanced(Compiler *compiler) {
    if (compiler->end - compiler->next < 2) {
        return malformed(compiler, "malformed pattern (missing arguments to '%%b')");
    }
    compiler->step->set = only_byte(*compiler->next++);
    compiler->step->operand = *compiler->next++;
    return STEP_BALANCED;
}

/* Compiles what follows a '%'. */
static PatternStepKind compile_escape(Compiler *compiler) {
    if (compiler->next == compiler->end) {
        return malformed(compiler, "malformed pattern (ends with '%%')");
    }
    uint8_t letter = *compiler->next++;
    if (letter == 'b') {
        return compile_balanced(compiler);
    }
    if (letter == 'f') {
        return take(compiler, '[') ? compile_set(compiler, STEP_FRONTIER)
                                   : malformed(compiler, "missing '[' after '%%f' in pattern");
    }
    if (letter >= '0' && letter <= '9') {
        return compile_back_reference(compiler, letter - '0');
    }
    if (find_class(letter) == NULL) {
        compiler->step->set = only_byte(letter);
    } else {
        add_escaped(compiler->step, start_set(compiler), letter);
    }
    return STEP_ONE;
}

static PatternStepKind compile_item(Compiler *compiler) {
    uint8_t byte = *compiler->next++;
    switch (byte) {
    case '(':
        return compile_open(compiler);
    case ')':
        return compile_close(compiler);
    case '%':
        return compile_escape(compiler);
    case '[':
        return compile_set(compiler, STEP_ONE);
    default:
        compiler->step->set = byte == '.' ? any_byte : only_byte(byte);
        return byte == '$' && compiler->next == compiler->end ? STEP_END : STEP_ONE;
    }
}

static void compile_repetition(Compiler *compiler) {
    if (take(compiler, '+')) {
        compiler->step[1] = compiler->step[0];
        (++compiler->step)->kind = STEP_GREEDY;
    } else if (take(compiler, '*')) {
        compiler->step->kind = STEP_GREEDY;
    } else if (take(compiler, '-')) {
        compiler->step->kind = STEP_LAZY;
    } else if (take(compiler, '?')) {
        compiler->step->kind = STEP_OPTIONAL;
    }
}

static bool are_disjoint(const uint8_t *one, const uint8_t *other) {
    uint8_t shared = 0;
    for (int byte = 0; byte < SET_SIZE; byte++) {
        shared |= one[byte] & other[byte];
    }
    return shared == 0;
}

/* Goes backwards from the last step, telling each one what the rest of the pattern needs next. */
static void look_ahead(Pattern *pattern, PatternStep *last) {
    const uint8_t *needed = NULL;
    bool wants_longest = true; /* The rest either always matches, or only at the subject's end. */
    for (PatternStep *step = last; step-- != pattern->steps;) {
        step->follow = needed;
        if (step->kind == STEP_GREEDY &&
            (wants_longest || (needed != NULL && are_disjoint(step->set, needed)))) {
            step->kind = STEP_POSSESSIVE;
        }
        if (step->kind != STEP_OPEN && step->kind != STEP_CLOSE) {
            needed = step->kind == STEP_ONE || step->kind == STEP_BALANCED ? step->set : NULL;
            wants_longest = step->kind == STEP_END;
        }
    }
    pattern->first = needed;
}

/* No fewer than the sets that the pattern needs room for. */
static size_t count_sets(const uint8_t *text, size_t length) {
    size_t count = 0;
    for (size_t index = 0; index < length; index++) {
        count += text[index] == '[' || (text[index] == '%' && text[index + 1] >= 'A');
    }
    return count;
}

static __attribute__((noinline)) const Pattern *push_compiled(lua_State *state, int argument,
                                                              bool allows_anchor) {
    size_t length;
    const uint8_t *text = (const uint8_t *)lua_tolstring(state, argument, &length);
    size_t step_limit = length + 1;
    size_t size =
        sizeof(Pattern) + step_limit * sizeof(PatternStep) + count_sets(text, length) * SET_SIZE;
    Pattern *pattern = lua_newuserdatauv(state, size, 0);
    Compiler compiler = {pattern, text, text + length, pattern->steps,
                         (uint8_t *)(pattern->steps + step_limit)};

    *pattern = (Pattern){.is_anchored = allows_anchor && take(&compiler, '^')};
    for (; compiler.next < compiler.end; compiler.step++) {
        *compiler.step = (PatternStep){0};
        compiler.step->kind = (uint8_t)compile_item(&compiler);
        if (compiler.step->kind == STEP_ONE) {
            compile_repetition(&compiler);
        }
    }
    *compiler.step = (PatternStep){.kind = STEP_ACCEPT};
    look_ahead(pattern, compiler.step);
    return pattern;
}

const Pattern *pattern_push(lua_State *state, int argument, bool allows_anchor) {
    /* These addresses are the registry's keys for the two caches. */
    static const char cache_keys[2] = {0};
    if (luai_unlikely(lua_rawgetp(state, LUA_REGISTRYINDEX, &cache_keys[allows_anchor]) !=
                      LUA_TTABLE)) {
        push_weak_table(state, "v");
        probe_exempt(state, -1); /* Patterns must work in the past too. */
        lua_copy(state, -1, -2);
        lua_rawsetp(state, LUA_REGISTRYINDEX, &cache_keys[allows_anchor]);
    }
    lua_pushvalue(state, argument);
    if (luai_likely(lua_rawget(state, -2) == LUA_TUSERDATA)) {
        return lua_touserdata(state, -1);
    }
    lua_pushvalue(state, argument);
    const Pattern *pattern = push_compiled(state, argument, allows_anchor);
    lua_copy(state, -1, -3);
    lua_rawset(state, -4);
    return pattern;
}

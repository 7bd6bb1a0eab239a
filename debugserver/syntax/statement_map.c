#include "syntax/statement_map.h"

#include <string.h>

#include "syntax/syntax.h"

typedef enum MapEntryKind {
    ENTRY_FUNCTION,
    ENTRY_STATEMENT, /* Only those of several lines. */
    ENTRY_LOOP,
    ENTRY_LABEL,
    ENTRY_EXIT,
    ENTRY_TAIL, /* The statements, each on one line, that end an inner block. */
    ENTRY_CHAINED_JUMP,
    ENTRY_IS_TRY_BLOCK,
    ENTRY_HOLDS_TRY_BLOCK,
} MapEntryKind;

typedef struct MapEntry {
    MapEntryKind kind;
    LineRange function;
    LineRange lines;
    /* Of a loop: the lines that each iteration runs, and those of the statements in its body. */
    LineRange cycle;
    LineRange body;
    char *while_test; /* Only of a loop on one line. */
    bool is_for;
} MapEntry;

static const LineRange all_lines = {0, INT_MAX};

/* ---- Reading ---- */

typedef struct StatementSurvey {
    const Syntax *syntax;
    StatementMap *map;
    LineRange function;
    bool has_failed;
} StatementSurvey;

static void add(StatementSurvey *survey, MapEntry entry) {
    entry.function = survey->function;
    if (!ARRAY_PUSH(&survey->map->entries, entry)) {
        survey->has_failed = true;
        free(entry.while_test);
    }
}

static void add_statement(StatementSurvey *survey, LineRange lines) {
    if (lines.first < lines.last) {
        add(survey, (MapEntry){ENTRY_STATEMENT, .lines = lines});
    }
}

static LineRange lines_of(const Syntax *syntax, int node) {
    Extent extent = syntax_extent(syntax, node);
    return (LineRange){extent.line, extent.end_line};
}

/* From the keyword before a condition or a list to the `then` or `do` that opens the block. */
static LineRange header_of(const Syntax *syntax, int first_part, int block) {
    return (LineRange){syntax_first_token(syntax, first_part)[-1].line,
                       syntax_first_token(syntax, block)[-1].line};
}

static int last_child(const Syntax *syntax, int node) {
    int child = syntax_child(syntax, node);
    while (child != NONE && syntax_next(syntax, child) != NONE) {
        child = syntax_next(syntax, child);
    }
    return child;
}

static void survey_block(StatementSurvey *survey, int block);

static void survey_inner_block(StatementSurvey *survey, int block) {
    const Syntax *syntax = survey->syntax;
    LineRange tail = {0};
    for (int node = syntax_child(syntax, block); node != NONE; node = syntax_next(syntax, node)) {
        LineRange lines = lines_of(syntax, node);
        if (lines.first < lines.last) {
            tail = (LineRange){0};
        } else if (!syntax_is(syntax, node, NODE_DIRECTIVE)) {
            tail = (LineRange){tail.first > 0 ? tail.first : lines.first, lines.last};
        }
    }
    if (tail.first > 0) {
        add(survey, (MapEntry){ENTRY_TAIL, .lines = tail});
    }
    survey_block(survey, block);
}

/* For a statement that a jump leads to, from code that ends on `line`. */
static void survey_target(StatementSurvey *survey, int statement, int line) {
    const Syntax *syntax = survey->syntax;
    if (syntax_is(syntax, statement, NODE_JUMP) && lines_of(syntax, statement).first > line) {
        add(survey, (MapEntry){ENTRY_CHAINED_JUMP, .lines = lines_of(syntax, statement)});
    }
}

/* Whether a test may skip its last operand, and jump to what follows when it gives `truth`. */
static bool may_short_circuit(const Syntax *syntax, int test, bool truth) {
    if (syntax_is(syntax, test, NODE_PARENTHESES)) {
        return may_short_circuit(syntax, syntax_child(syntax, test), truth);
    }
    if (!syntax_is(syntax, test, NODE_OPERATION)) {
        return false;
    }
    /* The operands are in one list, whatever the precedence of their operators. */
    bool has_or = false;
    bool ends_with_and = false;
    bool is_alone = true; /* No other operator binds the last operand. */
    int last = syntax_child(syntax, test);
    for (; syntax_next(syntax, last) != NONE; last = syntax_next(syntax, last)) {
        const Token *sign = syntax_token(syntax, syntax_node(syntax, last)->span.end);
        is_alone = token_is(sign, "and") || token_is(sign, "or");
        has_or |= token_is(sign, "or");
        ends_with_and = is_alone ? token_is(sign, "and") : ends_with_and;
    }
    bool is_negated = token_is(syntax_first_token(syntax, last) - 1, "not");
    return (truth ? has_or : ends_with_and) ||
           (is_alone && may_short_circuit(syntax, last, truth != is_negated));
}

static void survey_branches(StatementSurvey *survey, int statement) {
    const Syntax *syntax = survey->syntax;
    for (int part = syntax_child(syntax, statement); part != NONE;
         part = syntax_next(syntax, part)) {
        if (syntax_is(syntax, part, NODE_BLOCK)) {
            const Token *opener = syntax_first_token(syntax, part) - 1;
            if (syntax_child(syntax, part) != NONE && token_is(opener, "else")) {
                survey_target(survey, syntax_child(syntax, part), opener[-1].line);
            }
            survey_inner_block(survey, part);
        } else {
            if (may_short_circuit(syntax, part, true)) {
                survey_target(survey, syntax_child(syntax, syntax_next(syntax, part)),
                              lines_of(syntax, part).last);
            }
            add_statement(survey, header_of(syntax, part, syntax_next(syntax, part)));
        }
    }
}

/* What is evaluated is taken for UTF-8, and the file may be in another encoding. */
static char *copy_test(const Syntax *syntax, int test, int block) {
    const char *start = syntax_first_token(syntax, test)->start;
    const char *end = syntax_first_token(syntax, block)[-1].start;
    for (const char *next = start; next < end; next++) {
        if ((signed char)*next <= 0) {
            return NULL;
        }
    }
    return strndup(start, (size_t)(end - start));
}

static void survey_loop(StatementSurvey *survey, int loop) {
    const Syntax *syntax = survey->syntax;
    int first = syntax_child(syntax, loop);
    int last = last_child(syntax, loop);
    bool is_repeat = syntax_is(syntax, first, NODE_BLOCK);
    int block = is_repeat ? first : last;
    MapEntry entry = {ENTRY_LOOP, .lines = lines_of(syntax, loop)};
    LineRange test = is_repeat
                         ? (LineRange){syntax_first_token(syntax, last)[-1].line, entry.lines.last}
                         : header_of(syntax, first, block);
    /* The header of `while true do` has no code, and a `break` goes round an `until`. */
    bool is_for = token_is(syntax_first_token(syntax, loop), "for");
    entry.is_for = is_for;
    entry.cycle = is_for ? test : is_repeat ? all_lines : entry.lines;
    entry.body = syntax_child(syntax, block) == NONE ? test : lines_of(syntax, block);
    if (!is_for && !is_repeat && entry.lines.first == entry.lines.last) {
        entry.while_test = copy_test(syntax, first, block);
    }
    add(survey, entry);
    add_statement(survey, test);
    survey_inner_block(survey, block);
}

static void survey_block(StatementSurvey *survey, int block) {
    const Syntax *syntax = survey->syntax;
    for (int node = syntax_child(syntax, block); node != NONE; node = syntax_next(syntax, node)) {
        if (syntax_is(syntax, node, NODE_IF) || syntax_is(syntax, node, NODE_DIRECTIVE) ||
            token_is(syntax_first_token(syntax, node), "while")) {
            survey_target(survey, syntax_next(syntax, node), lines_of(syntax, node).last);
        }
        switch (syntax_node(syntax, node)->kind) {
        case NODE_DO:
        case NODE_IF:
            survey_branches(survey, node);
            break;
        case NODE_LOOP:
            survey_loop(survey, node);
            break;
        case NODE_DIRECTIVE:
            add(survey, (MapEntry){ENTRY_LABEL, .lines = lines_of(syntax, node)});
            break;
        default:
            add_statement(survey, lines_of(syntax, node));
        }
    }
}

/* Says whether every way through the block ends in a `return`, and then has added them. */
static bool add_exits(StatementSurvey *survey, int block) {
    const Syntax *syntax = survey->syntax;
    int last = last_child(syntax, block);
    if (syntax_is(syntax, last, NODE_RETURN)) {
        add(survey, (MapEntry){ENTRY_EXIT, .lines = lines_of(syntax, last)});
        return true;
    }
    if (!syntax_is(syntax, last, NODE_DO) && !syntax_is(syntax, last, NODE_IF)) {
        return false;
    }
    size_t count = survey->map->entries.count;
    bool returns = true;
    int spare_blocks = 0; /* Those without a condition. */
    for (int part = syntax_child(syntax, last); part != NONE; part = syntax_next(syntax, part)) {
        bool is_block = syntax_is(syntax, part, NODE_BLOCK);
        spare_blocks += is_block ? 1 : -1;
        returns = returns && (!is_block || add_exits(survey, part));
    }
    if (!returns || spare_blocks == 0) {
        survey->map->entries.count = count;
        return false;
    }
    return true;
}

/* Lua has no `try`, so it becomes `pcall(function()`. TypeScriptToLua names its `catch` too. */
static bool is_try_block(const Syntax *syntax, const SyntaxFunction *function) {
    static const char *const callers[] = {"pcall", "xpcall", NULL};
    const Token *open = syntax_token(syntax, function->parameters);
    return function->parameters >= 3 &&
           (token_is(open - 1, "____catch") ||
            (token_is(open - 1, "function") && token_is(open - 2, "(") &&
             token_is_among(open - 3, callers)));
}

static LineRange function_lines(const Syntax *syntax, int index) {
    const SyntaxFunction *function = syntax_function(syntax, index);
    return index == MAIN_FUNCTION ? all_lines
                                  : (LineRange){function->first_line, function->last_line};
}

static void survey_function(StatementSurvey *survey, int index) {
    const Syntax *syntax = survey->syntax;
    const SyntaxFunction *function = syntax_function(syntax, index);
    survey->function = function_lines(syntax, index);
    add(survey, (MapEntry){.kind = ENTRY_FUNCTION});
    int body = last_child(syntax, function->node);
    if (syntax_is(syntax, body, NODE_BLOCK)) {
        survey_block(survey, body);
        add_exits(survey, body);
    } else {
        add_statement(survey, survey->function);
    }
    if (index != MAIN_FUNCTION && is_try_block(syntax, function)) {
        add(survey, (MapEntry){.kind = ENTRY_IS_TRY_BLOCK});
        survey->function = function_lines(syntax, function->parent);
        add(survey, (MapEntry){.kind = ENTRY_HOLDS_TRY_BLOCK});
    }
}

static int compare_ranges(LineRange one, LineRange other) {
    return one.first != other.first ? one.first - other.first : one.last - other.last;
}

static int compare_entries(const void *first, const void *second) {
    const MapEntry *one = first;
    const MapEntry *other = second;
    int order = compare_ranges(one->function, other->function);
    return order != 0 ? order : compare_ranges(one->lines, other->lines);
}

void statement_map_read(StatementMap *map, const char *text, size_t length) {
    Syntax syntax = {0};
    StatementSurvey survey = {&syntax, map, .has_failed = !syntax_read(&syntax, text, length)};
    for (int index = 0; !survey.has_failed && index < (int)syntax.functions.count; index++) {
        survey_function(&survey, index);
    }
    syntax_free(&syntax);
    if (survey.has_failed) {
        statement_map_free(map);
    } else {
        qsort(map->entries.items, map->entries.count, sizeof(MapEntry), compare_entries);
    }
}

void statement_map_free(StatementMap *map) {
    for (size_t index = 0; index < map->entries.count; index++) {
        free(map->entries.items[index].while_test);
    }
    ARRAY_FREE(&map->entries);
}

size_t statement_map_size(const StatementMap *map) {
    return map->entries.capacity * sizeof(MapEntry);
}

/* ---- Looking up ---- */

typedef struct Entries {
    const MapEntry *items;
    size_t count;
} Entries;

static Entries entries_of(const StatementMap *map, LineRange function) {
    const MapEntry *items = map->entries.items;
    size_t first = 0;
    for (size_t high = map->entries.count; first < high;) {
        size_t middle = first + (high - first) / 2;
        if (compare_ranges(items[middle].function, function) < 0) {
            first = middle + 1;
        } else {
            high = middle;
        }
    }
    size_t end = first;
    while (end < map->entries.count && compare_ranges(items[end].function, function) == 0) {
        end++;
    }
    return (Entries){end > first ? items + first : NULL, end - first};
}

static const MapEntry *find_after(Entries entries, MapEntryKind kind, int line) {
    for (size_t index = 0; index < entries.count; index++) {
        if (entries.items[index].kind == kind && entries.items[index].lines.first > line) {
            return &entries.items[index];
        }
    }
    return NULL;
}

static LineRange join_statements(Entries entries, int line) {
    LineRange joined = {0, -1};
    for (size_t index = 0; index < entries.count; index++) {
        LineRange next = entries.items[index].lines;
        if (entries.items[index].kind != ENTRY_STATEMENT) {
            continue;
        }
        if (next.first <= joined.last) {
            joined.last = next.last > joined.last ? next.last : joined.last;
        } else if (next.first <= line) {
            joined = next;
        }
    }
    return line_range_has(joined, line) ? joined : (LineRange){line, line};
}

bool statement_map_find(const StatementMap *map, LineRange function, int line,
                        StatementLines *found) {
    Entries entries = entries_of(map, function);
    LineRange lines = join_statements(entries, line);
    *found = (StatementLines){lines, .cycle = lines};
    for (size_t index = 0; index < entries.count; index++) {
        const MapEntry *loop = &entries.items[index];
        if (loop->kind == ENTRY_LOOP && line_range_has(loop->lines, line)) {
            found->holds_loop |=
                line_range_has(lines, loop->lines.first) && line_range_has(lines, loop->body.last);
            found->opens_loop |= loop->cycle.last == line && loop->body.first == line;
            found->starts_for |= loop->is_for && loop->lines.first == line;
            found->ends_for |= loop->is_for && loop->lines.last == line && loop->body.last == line;
            found->loop_line = loop->lines.first;
            found->cycle = loop->cycle;
            found->while_test = loop->while_test;
        }
        /* Each function has one such entry, and those come first. */
        found->has_twin |= index > 0 && loop->kind == ENTRY_FUNCTION;
    }
    if (find_after(entries, ENTRY_LABEL, -1)) {
        found->cycle = all_lines;
    }
    return entries.count > 0;
}

int statement_map_next_exit(const StatementMap *map, LineRange function, int line) {
    const MapEntry *entry = find_after(entries_of(map, function), ENTRY_EXIT, line);
    return entry ? entry->lines.first : 0;
}

int statement_map_block_end(const StatementMap *map, LineRange function, int line) {
    Entries entries = entries_of(map, function);
    for (size_t index = 0; index < entries.count; index++) {
        const MapEntry *entry = &entries.items[index];
        if (entry->kind == ENTRY_TAIL && line_range_has(entry->lines, line)) {
            return entry->lines.last;
        }
    }
    return 0;
}

bool statement_map_is_chained_jump(const StatementMap *map, LineRange function, int line) {
    const MapEntry *entry = find_after(entries_of(map, function), ENTRY_CHAINED_JUMP, line - 1);
    return entry && entry->lines.first == line;
}

bool statement_map_is_try_block(const StatementMap *map, LineRange function) {
    return find_after(entries_of(map, function), ENTRY_IS_TRY_BLOCK, -1) != NULL;
}

bool statement_map_holds_try_block(const StatementMap *map, LineRange function) {
    return find_after(entries_of(map, function), ENTRY_HOLDS_TRY_BLOCK, -1) != NULL;
}

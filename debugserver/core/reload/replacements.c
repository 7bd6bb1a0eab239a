/* What the program's other files assign to. A table does not record where it was made, so their
 * text is the only sign that one of them has put its own table in a place of this file. */
#include "core/reload/plan.h"
#include "sources/loose_name.h"

/* With the digest of a name, each makes a key of the plan's `assigned_elsewhere`. A positive number
 * is that of the keys which lead there from what `require` gave for this file. */
enum {
    AS_ANY_FIELD = 0,
    AS_GLOBAL = -1,
    /* Stands for the name where a key of this file's module is computed. */
    ANY_WORD = 1,
};

typedef struct FileScan {
    Plan *plan;
    WordMap words; /* The last name of each place that holds a table. */
    bool has_failed;
} FileScan;

static uint64_t key_of(uint64_t word, int how) {
    return digest_add(word, (uint64_t)how);
}

static uint64_t digest_current(const Tokens *tokens) {
    return digest_word(&(Token){tokens->start, (int)tokens->length, .kind = tokens->kind});
}

/* Reading tokens is far cheaper than reading a tree, and most files need no more. */
static bool may_assign(const FileScan *scan, const Text *text) {
    Tokens tokens = tokens_open(text_string(text), text->length);
    bool has_require = false;
    for (Tokens last = tokens; tokens_next(&tokens);) {
        bool is_assignment = tokens_at(&tokens, "=");
        has_require |= tokens_at(&tokens, "require");
        if (((is_assignment || tokens_at(&tokens, ",")) &&
             word_map_get(&scan->words, digest_current(&last))) ||
            (is_assignment && has_require && tokens_at(&last, "]"))) {
            return true;
        }
        last = tokens_at(&tokens, "]") && last.kind == TOKEN_STRING ? last : tokens;
    }
    return false;
}

/* Whether the tokens are `require "name"` or `require("name")`, for the file of the reload. */
static bool requires_file(const Plan *plan, const Token *first) {
    if (!token_is(first, "require")) {
        return false;
    }
    const Token *argument = first + 1 + token_is(first + 1, "(");
    char *name = argument->kind == TOKEN_STRING && argument->length > 2
                     ? strndup(argument->start + 1, (size_t)argument->length - 2)
                     : NULL;
    bool fits = name && loose_name_fit(name, plan->name.bytes + (plan->name.bytes[0] == '@'));
    free(name);
    return fits;
}

/* `x = x or {}` leaves a table that is there. */
static bool keeps_value(const Syntax *syntax, int target) {
    int value = syntax_value(syntax, target);
    Span span = syntax_node(syntax, target)->span;
    if (value == NONE) {
        return false;
    }
    const Token *next = syntax_first_token(syntax, value);
    for (int index = span.first; index < span.end; index++, next++) {
        if (digest_word(next) != digest_word(syntax_token(syntax, index))) {
            return false;
        }
    }
    return token_is(next, "or");
}

static void record(FileScan *scan, uint64_t word, int how) {
    scan->has_failed |= !word_map_set(&scan->plan->assigned_elsewhere, key_of(word, how), scan);
}

static void read_target(FileScan *scan, const Syntax *syntax, int target) {
    const Token *first = syntax_first_token(syntax, target);
    const Token *last = syntax_token(syntax, syntax_node(syntax, target)->span.end - 1);
    bool is_computed = token_is(last, "]") && last[-1].kind != TOKEN_STRING;
    uint64_t word = is_computed ? ANY_WORD : digest_word(token_is(last, "]") ? last - 1 : last);
    if ((!is_computed && !word_map_get(&scan->words, word)) || keeps_value(syntax, target)) {
        return;
    }
    if (syntax_is(syntax, target, NODE_NAME)) {
        if (first->variable == NONE) {
            record(scan, word, AS_GLOBAL);
        }
        return;
    }
    int keys = 0;
    for (int part = syntax_child(syntax, target); part != NONE; part = syntax_next(syntax, part)) {
        keys += syntax_is(syntax, part, NODE_KEY);
    }
    int name = first->variable == NONE ? NONE : syntax_variable(syntax, first->variable)->node;
    int origin = name == NONE ? NONE : syntax_value(syntax, name);
    if (requires_file(scan->plan, origin == NONE ? first : syntax_first_token(syntax, origin))) {
        record(scan, word, keys);
    }
    /* A file's own tables and objects are none of this one's. */
    if (keys > 1 || !(syntax_is(syntax, origin, NODE_TABLE) || token_is(first, "self"))) {
        record(scan, word, AS_ANY_FIELD);
    }
}

static void read_arguments(FileScan *scan, const Syntax *syntax, int arguments) {
    int table = syntax_child(syntax, arguments);
    int key = table == NONE ? NONE : syntax_next(syntax, table);
    if (token_is(syntax_first_token(syntax, arguments) - 1, "rawset") &&
        syntax_is(syntax, key, NODE_LITERAL) &&
        !token_is(syntax_first_token(syntax, table), "self")) {
        record(scan, digest_word(syntax_first_token(syntax, key)), AS_ANY_FIELD);
    }
}

static int first_target(const Syntax *syntax, int node) {
    return syntax_is(syntax, node, NODE_ASSIGNMENT)
               ? syntax_child(syntax, syntax_child(syntax, node))
               : NONE;
}

static void scan_text(void *context, const char *chunk_name, const Text *text) {
    FileScan *scan = context;
    Syntax syntax = {0};
    bool is_read = strcmp(chunk_name, scan->plan->name.bytes) != 0 && may_assign(scan, text) &&
                   syntax_read(&syntax, text_string(text), text->length);
    for (int node = 0; is_read && node < (int)syntax.nodes.count; node++) {
        if (syntax_is(&syntax, node, NODE_ARGUMENTS)) {
            read_arguments(scan, &syntax, node);
        }
        for (int target = first_target(&syntax, node); target != NONE;
             target = syntax_next(&syntax, target)) {
            read_target(scan, &syntax, target);
        }
    }
    syntax_free(&syntax);
}

void replacements_read(Plan *plan) {
    FileScan scan = {.plan = plan};
    for (size_t index = 0; index < plan->old.top.definitions.count; index++) {
        const Definition *table = plan->old.top.definitions.items[index];
        uint64_t word = table->kind == VALUE_TABLE && table->place->parent
                            ? places_word(&plan->old.top, table->place)
                            : 0;
        scan.has_failed |= word != 0 && !word_map_set(&scan.words, word, &scan);
    }
    if (scan.words.count > 0) {
        sources_visit_texts(plan->reload->sources, scan_text, &scan);
    }
    word_map_free(&scan.words);
    plan_check_memory(plan, !scan.has_failed);
}

/* ---- A subclass's own value ---- */

typedef struct RepeatScan {
    FileScan file;
    uint64_t word;
    const Token *literal; /* The old value, or NULL if that is computed. */
    bool is_found;
} RepeatScan;

/* A class is in a global or in a local of the top level. What a function does to a field by way of
 * its last value, it does to an object. */
static bool may_repeat(const RepeatScan *scan, const Syntax *syntax, int target) {
    const Token *first = syntax_first_token(syntax, target);
    const Token *last = syntax_token(syntax, syntax_node(syntax, target)->span.end - 1);
    int value = syntax_value(syntax, target);
    if (value == NONE || !syntax_is(syntax, target, NODE_CHAIN) ||
        digest_word(last - token_is(last, "]")) != scan->word ||
        (first->variable != NONE &&
         syntax_variable(syntax, first->variable)->owner != MAIN_FUNCTION)) {
        return false;
    }
    if (syntax_is(syntax, value, NODE_LITERAL)) {
        return !scan->literal ||
               digest_word(scan->literal) == digest_word(syntax_first_token(syntax, value));
    }
    int node = target;
    while (!syntax_is(syntax, node, NODE_FUNCTION)) {
        node = syntax_node(syntax, node)->parent;
    }
    return syntax_node(syntax, node)->parent == NONE;
}

static void scan_for_repeat(void *context, const char *chunk_name, const Text *text) {
    RepeatScan *scan = context;
    Syntax syntax = {0};
    bool is_read = !scan->is_found && strcmp(chunk_name, scan->file.plan->name.bytes) != 0 &&
                   may_assign(&scan->file, text) &&
                   syntax_read(&syntax, text_string(text), text->length);
    for (int node = 0; is_read && node < (int)syntax.nodes.count; node++) {
        for (int target = first_target(&syntax, node); target != NONE;
             target = syntax_next(&syntax, target)) {
            scan->is_found |= may_repeat(scan, &syntax, target);
        }
    }
    syntax_free(&syntax);
}

bool replacements_may_repeat(Plan *plan, const Definition *old) {
    const Syntax *syntax = &plan->old.syntax;
    RepeatScan scan = {.file.plan = plan, .word = places_word(&plan->old.top, old->place)};
    if (scan.word == 0) {
        return false;
    }
    if (syntax_is(syntax, old->value, NODE_LITERAL)) {
        scan.literal = syntax_first_token(syntax, old->value);
    }
    plan_check_memory(plan, word_map_set(&scan.file.words, scan.word, &scan));
    sources_visit_texts(plan->reload->sources, scan_for_repeat, &scan);
    word_map_free(&scan.file.words);
    return scan.is_found;
}

/* ---- A replaced table ---- */

static bool is_assigned(const Plan *plan, uint64_t word, int how) {
    return word_map_get(&plan->assigned_elsewhere, key_of(word, how)) != NULL;
}

ReplacementSign replacements_find(const Plan *plan, const Place *place) {
    uint64_t word = place->parent ? places_word(&plan->old.top, place) : 0;
    if (word == 0) {
        return REPLACEMENT_NONE;
    }
    Place *result = places_find_variable(&plan->old.top, RESULT_VARIABLE);
    const Place *module = result ? places_follow(result) : NULL;
    int keys = module && place_is_within(place, module) ? place->length - module->length : 0;
    if (keys > 0 && is_assigned(plan, word, keys)) {
        return REPLACEMENT_AIMED;
    }
    if (keys > 0 && is_assigned(plan, ANY_WORD, keys)) {
        return REPLACEMENT_POSSIBLE;
    }
    bool is_global = place->variable == ENVIRONMENT_VARIABLE && place->length == 1;
    return is_assigned(plan, word, AS_ANY_FIELD) ||
                   (is_global && is_assigned(plan, word, AS_GLOBAL))
               ? REPLACEMENT_POSSIBLE
               : REPLACEMENT_NONE;
}

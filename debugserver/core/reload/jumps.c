/* Finds the statements by which a top level may skip some of its text. */
#include "core/reload/top_level.h"

static const char *const exit_words[] = {"return", "goto", "error", "assert", NULL};

/* The first token of the label that a `goto` leads forward to, or 0. */
static int find_label(const Syntax *syntax, int jump) {
    uint64_t name = digest_word(syntax_first_token(syntax, jump) + 1);
    for (int node = jump; node != NONE; node = syntax_node(syntax, node)->parent) {
        for (int later = syntax_next(syntax, node); later != NONE;
             later = syntax_next(syntax, later)) {
            const Token *first = syntax_first_token(syntax, later);
            if (token_is(first, "::") && digest_word(first + 1) == name) {
                return syntax_node(syntax, later)->span.first;
            }
        }
    }
    return 0;
}

bool jumps_is_last(const Syntax *syntax, int statement) {
    const Token *next = syntax_token(syntax, syntax_node(syntax, statement)->span.end);
    while (token_is(next, "end") || token_is(next, ";")) {
        next++;
    }
    return next->kind == TOKEN_END;
}

void jumps_read(TopLevel *top, int statement, int outer) {
    const Syntax *syntax = top->syntax;
    const Node *node = syntax_node(syntax, statement);
    const Token *first = syntax_token(syntax, node->span.first);
    const char *const *word = exit_words;
    while (*word && !token_is(first, *word)) {
        word++;
    }
    bool is_call = node->kind == NODE_CALL && first->variable == NONE &&
                   !token_is(first + 1, ".") && !token_is(first + 1, ":");
    if (!*word || !(is_call || node->kind == NODE_RETURN || node->kind == NODE_JUMP) ||
        jumps_is_last(syntax, statement)) {
        return;
    }
    int outermost = statement;
    for (int head = outer; head != NONE; head = top->statements.items[head].outer) {
        outermost = top->statements.items[head].node;
    }
    EarlyExit model = {
        .kind = is_call                   ? EXIT_ERROR
                : node->kind == NODE_JUMP ? EXIT_GOTO
                                          : EXIT_RETURN,
        .word = *word,
        .line = first->line,
        .statement = (int)top->statements.count - 1,
        .skipped = {syntax_node(syntax, outermost)->span.end, node->kind == NODE_JUMP
                                                                  ? find_label(syntax, statement)
                                                                  : (int)syntax->tokens.count},
        .is_conditional = outer != NONE || token_is(first, "assert"),
    };
    const Use *result = &top->uses[node->span.first + 1];
    if (model.kind == EXIT_RETURN && result->place && result->path_end >= node->span.end - 1 &&
        result->path_end <= node->span.end) {
        model.result = places_follow(result->place);
    }
    if (model.skipped.first >= model.skipped.end) {
        return;
    }
    EarlyExit *exit = malloc(sizeof *exit);
    if (!exit || !ARRAY_PUSH(&top->exits, exit)) {
        free(exit);
        top->failed = true;
        return;
    }
    *exit = model;
}

void jumps_give_keys(TopLevel *top) {
    for (size_t index = 0; index < top->exits.count && !top->failed; index++) {
        EarlyExit *exit = top->exits.items[index];
        const Statement *statement = &top->statements.items[exit->statement];
        exit->key = digest_add(digest_name(exit->word), statement->context);
        if (exit->kind == EXIT_GOTO) {
            exit->key = digest_add(exit->key, statement->text);
        }
        while (statement->outer != NONE) {
            statement = &top->statements.items[statement->outer];
            exit->key = digest_add(exit->key, statement->signature);
        }
        while (word_map_get(&top->exits_by_key, exit->key)) {
            exit->key = digest_add(exit->key, 1);
        }
        top->failed |= !word_map_set(&top->exits_by_key, exit->key, exit);
    }
}

/* What the new code needs: its upvalues, and nothing that the reload has left out.
 *
 * Which table a function will index cannot be known, so that is judged by words. The plan's
 * `missing` has the names that were left out, and new code may not start to use one.
 */
#include "core/reload/cell.h"
#include "core/reload/swap.h"

/* ---- Words ---- */

/* The map gives the token of each word. A second entry marks a word that old code cannot use
 * either. */
static uint64_t strict(uint64_t word) {
    return digest_add(word, 1);
}

static void miss(Plan *plan, uint64_t word, const Token *token) {
    plan_check_memory(plan, word == 0 || word_map_set(&plan->missing, word, (void *)token));
}

static bool mentions(const Syntax *syntax, Span span, uint64_t word, bool enters_functions) {
    for (int index = span.first; index < span.end;
         index = enters_functions ? index + 1 : syntax_skip(syntax, index)) {
        if (digest_word(syntax_token(syntax, index)) == word) {
            return true;
        }
    }
    return false;
}

/* Whether the old top level has put the word somewhere. */
static bool is_old_word(const Plan *plan, uint64_t word) {
    const TopLevel *old = &plan->old.top;
    uint64_t unused;
    for (size_t index = 0; index < old->statements.count; index++) {
        const Node *node = syntax_node(old->syntax, old->statements.items[index].node);
        if (node->kind != NODE_IF && mentions(old->syntax, node->span, word, false) &&
            !memory_get_word(plan, MEMORY_NEVER_RAN, index, &unused)) {
            return true;
        }
    }
    for (size_t index = 0; index < old->definitions.count; index++) {
        const Definition *definition = old->definitions.items[index];
        bool has_word =
            places_word(old, definition->place) == word ||
            (definition->value != NONE && !definition->is_pure &&
             mentions(old->syntax, syntax_node(old->syntax, definition->value)->span, word, false));
        if (has_word && !memory_get_word(plan, MEMORY_SIGNATURES, definition->place->id, &unused)) {
            return true;
        }
    }
    return false;
}

/* The keys that the text stores to, and with `has_strings` the names that it may register. */
static void miss_span(Plan *plan, Span span, bool has_strings) {
    const Syntax *syntax = &plan->new.syntax;
    for (int index = span.first; index < span.end; index = syntax_skip(syntax, index)) {
        const Token *token = syntax_token(syntax, index);
        bool is_name = token->kind == TOKEN_FIELD ||
                       (token->kind == TOKEN_VARIABLE && token->variable == NONE);
        bool is_stored = is_name && (token_is(token + 1, "=") || token[1].function != NONE) &&
                         token[1].kind == TOKEN_SYMBOL;
        bool is_registered = has_strings && token->kind == TOKEN_STRING && token->length > 2 &&
                             tokens_is_name(token->start + 1, (size_t)token->length - 2);
        if ((is_stored || is_registered) && !is_old_word(plan, digest_word(token))) {
            miss(plan, digest_word(token), token);
        }
    }
}

void needs_miss_definition(Plan *plan, const Definition *definition, bool is_new,
                           bool has_other_type) {
    const Syntax *syntax = &plan->new.syntax;
    const Place *place = definition->place;
    uint64_t word = places_word(&plan->new.top, place);
    if (word != 0 && ((is_new && place->parent) || has_other_type)) {
        int name = place->parent ? place->key : syntax_variable(syntax, place->variable)->node;
        const Token *token = syntax_first_token(syntax, name);
        miss(plan, has_other_type ? strict(word) : word, token + token_is(token, "["));
    }
    if (is_new) {
        gaps_add_definition(plan, definition);
    }
    if (definition->value != NONE && !is_new && definition->kind == VALUE_OTHER) {
        miss_span(plan, syntax_node(syntax, definition->value)->span, false);
    }
}

static Span span_of_function(const Syntax *syntax, int function) {
    return syntax_node(syntax, syntax_function(syntax, function)->node)->span;
}

/* What a function of the file would have set up, and the old text knows nothing of. */
static void miss_stores_of_callee(Plan *plan, const Place *callee) {
    const Syntax *old = &plan->old.syntax;
    if (!callee || !callee->definition || callee->definition->kind != VALUE_FUNCTION) {
        return;
    }
    Span span = span_of_function(&plan->new.syntax, callee->definition->function);
    for (int index = span.first; index < span.end; index++) {
        const Token *token = syntax_token(&plan->new.syntax, index);
        if (token_is(token + 1, "=") && token_is(token - 1, ".") &&
            !mentions(old, (Span){0, (int)old->tokens.count}, digest_word(token), true)) {
            miss(plan, digest_word(token), token);
        }
    }
}

void needs_miss_statement(Plan *plan, const Statement *statement) {
    const Syntax *syntax = &plan->new.syntax;
    const Node *node = syntax_node(syntax, statement->node);
    bool registers = false;
    for (int index = node->span.first; index < node->span.end && !registers; index++) {
        registers = syntax_token(syntax, index)->function != NONE ||
                    token_is(syntax_token(syntax, index), "=");
    }
    if (node->kind != NODE_IF) {
        miss_span(plan, node->span, registers);
        gaps_add_statement(plan, statement, true);
    }
    miss_stores_of_callee(plan, plan->new.top.uses[node->span.first].place);
}

__attribute__((noreturn)) static void refuse(Plan *plan, const char *what, const Token *token,
                                             const Token *source) {
    const char *quote = source->kind == TOKEN_STRING ? "" : "'";
    plan_refuse(plan,
                "the new %s at line %d needs %s%.*s%s of line %d, which cannot be applied: the top "
                "level does not run again",
                what, token->line, quote, source->length, source->start, quote, source->line);
}

/* Whether it is the function itself that gives the word its value. */
static bool is_set_up(Span span, const Syntax *syntax, const Token *source) {
    return source >= syntax_token(syntax, span.first) && source < syntax_token(syntax, span.end);
}

static void check_words(Plan *plan, int function) {
    const Syntax *syntax = &plan->new.syntax;
    Span span = span_of_function(syntax, function);
    int old = plan->knows_old_text ? plan->new.identities.functions[function].match : NONE;
    for (int index = span.first; index < span.end; index++) {
        const Token *token = syntax_token(syntax, index);
        bool is_inner_local =
            token->variable != NONE && !plan->new.identities.variables[token->variable].is_single;
        uint64_t word = digest_word(token);
        const Token *source = word_map_get(&plan->missing, strict(word));
        if (!source && token->variable == NONE && (source = word_map_get(&plan->missing, word)) &&
            old != NONE &&
            mentions(&plan->old.syntax, span_of_function(&plan->old.syntax, old), word, true)) {
            source = NULL;
        }
        if (source && !is_inner_local && !is_set_up(span, syntax, source)) {
            refuse(plan, "code", token, source);
        }
    }
    gaps_check_code(plan, span, old == NONE ? (Span){0} : span_of_function(&plan->old.syntax, old));
}

static bool is_applied(const Plan *plan, const Definition *new) {
    const Definition *old = changes_find_counterpart(&plan->old, new->place);
    for (const Place *place = new->place; place; place = place->parent) {
        if (place->is_missing) {
            return false;
        }
    }
    return definition_is_final(new) && new->is_pure && (old || new->place->parent) &&
           changes_signature_in_force(plan, old) != new->signature;
}

/* A string in a value may be the key by which old code looks for something. */
static void check_value(Plan *plan, const Definition *new) {
    if (new->kind != VALUE_PLAIN || new->value == NONE || !is_applied(plan, new)) {
        return;
    }
    Span span = syntax_node(&plan->new.syntax, new->value)->span;
    for (int index = span.first; index < span.end; index++) {
        const Token *token = syntax_token(&plan->new.syntax, index);
        const Token *source =
            token->kind == TOKEN_STRING ? word_map_get(&plan->missing, digest_word(token)) : NULL;
        if (source) {
            refuse(plan, "value", token, source);
        }
    }
    if (plan->incomplete.count > 0) {
        gaps_check_value(plan, new);
    }
}

static void check_missing(Plan *plan) {
    gaps_list_aliases(plan);
    for (int new = MAIN_FUNCTION + 1; new < (int)plan->new.functions.count; new ++) {
        if (plan->new.functions.items[new].is_new_code) {
            check_words(plan, new);
        }
    }
    for (size_t index = 0; plan->knows_old_text && index < plan->new.top.definitions.count;
         index++) {
        check_value(plan, plan->new.top.definitions.items[index]);
    }
}

/* ---- Upvalues ---- */

/* The variable of this name that the old function captures, or NONE. */
static int find_old_capture(const Plan *plan, int old, const char *name) {
    const SyntaxFunction *function = syntax_function(&plan->old.syntax, old);
    for (size_t index = 0; index < function->captures.count; index++) {
        if (strcmp(syntax_variable(&plan->old.syntax, function->captures.items[index])->name,
                   name) == 0) {
            return shape_has_upvalue(plan->old.functions.items[old].shape, name)
                       ? function->captures.items[index]
                       : NONE;
        }
    }
    return NONE;
}

/* A closure can only get a copy of a local that the running top level has to itself. One that is
 * declared ahead of its function changes once, from nil. */
static bool may_yet_change(Plan *plan, int variable) {
    int old = plan->new.identities.variables[variable].match;
    if (plan->variables[variables_index(plan, &plan->new, variable)].finding != FOUND_VALUE ||
        plan->top_levels.count == 0 || old == NONE) {
        return false;
    }
    lua_rawgeti(plan->thread, CELLS_SLOT, old);
    cell_read(plan->thread);
    bool is_defined =
        lua_isfunction(plan->thread, -1) &&
        !places_is_reassigned(&plan->new.top, places_find_variable(&plan->new.top, variable));
    lua_pop(plan->thread, 1);
    return !is_defined && (plan_variable(plan, variable)->is_assigned ||
                           syntax_variable(&plan->old.syntax, old)->is_assigned);
}

static void provide(Plan *plan, int variable) {
    const char *name = plan_variable(plan, variable)->name;
    if (!plan->new.identities.variables[variable].is_single) {
        plan_refuse(
            plan,
            "the new code needs the local '%s', which the closures that exist have not captured",
            name);
    }
    if (!variables_provide(plan, variable)) {
        plan_refuse(plan, "the new code needs %s", text_string(&plan->obstacle));
    }
    if (may_yet_change(plan, variable)) {
        plan_refuse(plan,
                    "the new code needs the local '%s', which changes, and which the running top "
                    "level shares with no function",
                    name);
    }
    plan->variables[variables_index(plan, &plan->new, variable)].finding = FOUND_VARIABLE;
}

/* For a closure of `new` that has what the one at `index` has, or nothing if that is 0. A closure
 * keeps each upvalue whose name is still in use, so that name must not have changed its meaning. */
static void provide_upvalues(Plan *plan, int new, int old, int index) {
    const SyntaxFunction *function = plan_function(plan, new);
    for (size_t capture = 0; capture < function->captures.count; capture++) {
        int variable = function->captures.items[capture];
        const char *name = plan_variable(plan, variable)->name;
        int before = old == NONE ? NONE : find_old_capture(plan, old, name);
        if (!plan_is_upvalue(plan, new, variable)) {
            continue;
        }
        if (before != NONE && !identities_share_variable(&plan->old.identities, before,
                                                         &plan->new.identities, variable)) {
            plan_refuse(plan,
                        "in the function at line %d, '%s' now means another local than the one "
                        "that it has captured: give one of them a new name",
                        function->first_line, name);
        }
        if (index && swap_push_upvalue(plan, index, name)) {
            lua_pop(plan->thread, 1);
        } else if (index || before == NONE) {
            provide(plan, variable);
        }
    }
}

bool needs_are_met(const Plan *plan, int old) {
    int new = plan->old.identities.functions[old].match;
    for (size_t capture = 0; new != NONE &&capture < plan_function(plan, new)->captures.count;
         capture++) {
        int variable = plan_function(plan, new)->captures.items[capture];
        int before = find_old_capture(plan, old, plan_variable(plan, variable)->name);
        bool is_met = before != NONE
                          ? identities_share_variable(&plan->old.identities, before,
                                                      &plan->new.identities, variable)
                          : plan->variables[variables_index(plan, &plan->new, variable)].finding ==
                                FOUND_VARIABLE;
        if (!is_met && plan_is_upvalue(plan, new, variable)) {
            return false;
        }
    }
    return new != NONE;
}

void needs_meet(Plan *plan) {
    for (size_t index = 0; index < plan->closures.count; index++) {
        const FileClosure *closure = &plan->closures.items[index];
        if (closure->new > MAIN_FUNCTION) {
            TextFunction *new = &plan->new.functions.items[closure->new];
            new->is_new_code |= closure->origin.hash != new->shape->hash;
            survey_push_closure(plan, (int)index);
            provide_upvalues(plan, closure->new, closure->old, lua_gettop(plan->thread));
            lua_pop(plan->thread, 1);
        }
    }
    for (int old = MAIN_FUNCTION + 1;
         swap_reaches_future_closures && old < (int)plan->old.functions.count; old++) {
        const Identity *function = &plan->old.identities.functions[old];
        if (function->is_single && function->match != NONE &&
            plan->old.functions.items[old].closure_count == 0 &&
            plan_is_ahead(plan, syntax_function(&plan->old.syntax, old)->last_line)) {
            provide_upvalues(plan, function->match, old, 0);
        }
    }
    for (size_t index = 0; index < plan->added.count; index++) {
        provide_upvalues(plan, plan->added.items[index], NONE, 0);
    }
    if (plan->missing.count + plan->incomplete.count > 0) {
        check_missing(plan);
    }
}

/* Tables that lack something which the reload has left out. New code may not reach into one in a
 * new way, and a new value may not lead old code to a key that is not there. */
#include "core/reload/plan.h"

static const char *const readers[] = {"pairs", "ipairs", "print", "type", "tostring", NULL};

/* ---- Finding them ---- */

static void list(Plan *plan, const Place *name, Place *table) {
    uint64_t word = places_word(&plan->new.top, name);
    plan_check_memory(plan, word == 0 || word_map_set(&plan->incomplete, word, table));
}

static void mark(Plan *plan, Place *place, int line, TableGap gap) {
    place = places_follow(place);
    const Definition *definition = place->definition;
    if (definition && definition->kind != VALUE_FUNCTION && gap > place->gap &&
        !(definition->kind == VALUE_PLAIN && definition->is_pure)) {
        place->gap = gap;
        place->gap_line = line;
        list(plan, place, place);
    }
}

void gaps_add_definition(Plan *plan, const Definition *definition) {
    if (definition->place->parent) {
        mark(plan, definition->place->parent, definition->line, GAP_OF_KEY);
    }
}

static void mark_computed_stores(Plan *plan, int node) {
    const Syntax *syntax = &plan->new.syntax;
    bool is_store = syntax_is(syntax, node, NODE_ASSIGNMENT);
    for (int part = syntax_child(syntax, is_store ? syntax_child(syntax, node) : node);
         part != NONE; part = syntax_next(syntax, part)) {
        const Node *inner = syntax_node(syntax, part);
        const Use *use = &plan->new.top.uses[inner->span.first];
        if (is_store && use->place && use->path_end < inner->span.end) {
            mark(plan, use->place, syntax_first_token(syntax, part)->line, GAP_OF_ITEMS);
        } else if (inner->kind == NODE_BLOCK || node_is_statement(inner)) {
            mark_computed_stores(plan, part);
        }
    }
}

void gaps_add_statement(Plan *plan, const Statement *statement, bool is_new) {
    const Syntax *syntax = &plan->new.syntax;
    Span span = syntax_node(syntax, statement->node)->span;
    for (int index = span.first; index < span.end; index = syntax_skip(syntax, index)) {
        const Use *use = &plan->new.top.uses[index];
        const Token *token = syntax_token(syntax, index);
        const Token *next = syntax_token(syntax, use->place ? use->path_end : index);
        bool is_argument = index >= 2 && (token_is(token - 1, "(") || token_is(token - 1, ",")) &&
                           (token_is(next, ",") || token_is(next, ")"));
        if (!use->place || (is_argument && token_is_among(token - 2, readers))) {
            continue;
        }
        if (is_argument && (token_is(token - 2, "insert") || token_is(token - 2, "rawset"))) {
            mark(plan, use->place, token->line, GAP_OF_ITEMS);
        } else if (is_argument && is_new) {
            mark(plan, use->place, token->line, GAP_POSSIBLE);
        } else if (is_new && use->path_end > index + 2 && token_is(next - 2, ":")) {
            mark(plan, use->place->parent, token->line, GAP_POSSIBLE);
        }
    }
    mark_computed_stores(plan, statement->node);
}

__attribute__((noreturn)) static void refuse(Plan *plan, const char *what, int line,
                                             const Place *table) {
    plan_refuse(plan,
                "the new %s at line %d needs what '%s' gets of line %d, which cannot be applied: "
                "the top level does not run again",
                what, line, plan_push_place_name(plan, &plan->new, table), table->gap_line);
}

static const Place *find_table(const Plan *plan, const Token *token) {
    bool is_name =
        token->kind == TOKEN_FIELD ||
        (token->kind == TOKEN_VARIABLE &&
         (token->variable == NONE || plan->new.identities.variables[token->variable].is_single));
    return is_name ? word_map_get(&plan->incomplete, digest_word(token)) : NULL;
}

/* ---- New code ---- */

/* The token after the key that follows a name, or after the name if none does. */
static const Token *skip_key(const Token *name) {
    if (!token_is(name + 1, "[")) {
        return name + (token_is(name + 1, ".") || token_is(name + 1, ":") ? 3 : 1);
    }
    const Token *token = name + 2;
    for (int depth = 1; depth > 0; token++) {
        depth += token_is(token, "[") - token_is(token, "]");
    }
    return token;
}

static bool has_tokens(const Syntax *syntax, Span span, const Token *first, const Token *end) {
    for (int start = span.first; start + (end - first) <= span.end; start++) {
        const Token *token = first;
        while (token < end &&
               digest_word(token) == digest_word(syntax_token(syntax, start) + (token - first))) {
            token++;
        }
        if (token == end) {
            return true;
        }
    }
    return false;
}

/* Whether the name and its key may be after what the table lacks. */
static bool may_need(const Plan *plan, const Place *table, const Token *name, const Token *end) {
    const Syntax *old = &plan->old.syntax;
    if (token_is(end, "=")) {
        return false;
    }
    if (end == name + 1) {
        return table->gap == GAP_OF_ITEMS && table->inner_functions == 0;
    }
    const Token *key = name + 2;
    bool is_literal = !token_is(name + 1, "[") ||
                      (end == name + 4 && (key->kind == TOKEN_STRING || key->kind == TOKEN_NUMBER));
    if (!is_literal) {
        return true;
    }
    const Place *field = places_find(&plan->new.top, digest_add(table->id, digest_word(key)));
    if (field && field->definition) {
        return field->is_missing && !changes_find_counterpart(&plan->old, field);
    }
    return table->gap != GAP_OF_KEY &&
           (key->kind == TOKEN_NUMBER ||
            !has_tokens(old, (Span){0, (int)old->tokens.count}, key, key + 1));
}

void gaps_check_code(Plan *plan, Span span, Span old_span) {
    for (int index = span.first; index < span.end; index++) {
        const Token *name = syntax_token(&plan->new.syntax, index);
        const Place *table = find_table(plan, name);
        if (table && may_need(plan, table, name, skip_key(name)) &&
            !has_tokens(&plan->old.syntax, old_span, name, skip_key(name))) {
            refuse(plan, "code", name->line, table);
        }
    }
}

/* ---- New values ---- */

static bool lacks_key(Plan *plan, const Place *table, const Definition *key) {
    lua_State *thread = plan->thread;
    int top = lua_gettop(thread);
    bool lacks = stores_push(plan, &plan->new, table) && lua_istable(thread, -1) &&
                 values_push(plan, &plan->new, key) && !lua_isnil(thread, -1);
    if (lacks) {
        lua_rawget(thread, -2);
        lacks = lua_isnil(thread, -1);
    }
    lua_settop(thread, top);
    return lacks;
}

void gaps_check_value(Plan *plan, const Definition *definition) {
    const Syntax *syntax = &plan->new.syntax;
    Span span = syntax_node(syntax, definition->value)->span;
    for (int index = span.first; index < span.end && !definition->alias; index++) {
        const Use *use = &plan->new.top.uses[index];
        Place *read = use->operand_end < use->path_end ? use->place : NULL;
        read = read && !read->definition && read->parent ? read->parent : read;
        read = read ? places_follow(read) : NULL;
        if (read && read->gap == GAP_OF_ITEMS && read->gap_line <= definition->line) {
            refuse(plan, "value", definition->line, read);
        }
    }
    uint64_t word = places_word(&plan->new.top, definition->place);
    for (size_t index = 0; word != 0 && index < syntax->tokens.count; index++) {
        const Token *name = syntax_token(syntax, (int)index);
        const Place *table = find_table(plan, name);
        if (table && token_is(name + 1, "[") && digest_word(skip_key(name) - 2) == word &&
            lacks_key(plan, table, definition)) {
            refuse(plan, "value", definition->line, table);
        }
    }
}

void gaps_list_aliases(Plan *plan) {
    for (size_t index = 0; index < plan->new.top.definitions.count; index++) {
        const Definition *definition = plan->new.top.definitions.items[index];
        if (definition->alias && definition->alias->gap != GAP_NONE) {
            list(plan, definition->place, definition->alias);
        }
    }
}

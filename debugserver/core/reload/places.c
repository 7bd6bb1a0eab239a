/* The tree of the places that a top level names. */
#include <stdio.h>

#include "core/reload/top_level.h"

Place *places_find(const TopLevel *top, uint64_t id) {
    return word_map_get(&top->places, id);
}

static Place *intern(TopLevel *top, Place wanted) {
    Place *place = places_find(top, wanted.id);
    if (place) {
        return place;
    }
    place = malloc(sizeof *place);
    if (!place || !word_map_set(&top->places, wanted.id, place)) {
        free(place);
        top->failed = true;
        return NULL;
    }
    *place = wanted;
    if (place->parent) {
        place->variable = place->parent->variable;
        place->length = place->parent->length + 1;
        place->next = place->parent->first_child;
        place->parent->first_child = place;
    }
    return place;
}

static uint64_t variable_id(const TopLevel *top, int variable) {
    return variable == RESULT_VARIABLE ? digest_name("return")
                                       : top->identities->variables[variable].id;
}

Place *places_variable(TopLevel *top, int variable) {
    return intern(top,
                  (Place){.id = variable_id(top, variable), .variable = variable, .key = NONE});
}

Place *places_find_variable(const TopLevel *top, int variable) {
    return places_find(top, variable_id(top, variable));
}

/* The same as for a key in brackets. */
static uint64_t item_id(const Place *list, int position) {
    char digits[sizeof "-2147483648"];
    Token number = {digits, snprintf(digits, sizeof digits, "%d", position), .kind = TOKEN_NUMBER};
    return digest_add(list->id, digest_word(&number));
}

Place *places_item(TopLevel *top, Place *list, int position) {
    return intern(top, (Place){item_id(list, position), list, .key = NONE, .position = position});
}

Place *places_find_item(const TopLevel *top, const Place *list, int position) {
    return places_find(top, item_id(list, position));
}

/* A key is decided if it is a literal, or a path such as `Color.RED`. Otherwise this gives 0. */
static uint64_t digest_key(const TopLevel *top, int key) {
    const Syntax *syntax = top->syntax;
    int inner = syntax_child(syntax, key);
    Span span = syntax_node(syntax, inner == NONE ? key : inner)->span;
    const Token *first = syntax_token(syntax, span.first);
    if (inner == NONE || (syntax_is(syntax, inner, NODE_LITERAL) && first->kind != TOKEN_KEYWORD)) {
        return digest_word(first);
    }
    bool is_negative =
        span.end == span.first + 2 && token_is(first, "-") && first[1].kind == TOKEN_NUMBER;
    bool is_path = top->uses[span.first].path_end == span.end && !uses_have_effect(top, span);
    return is_negative || is_path || syntax_is(syntax, inner, NODE_LITERAL)
               ? uses_digest(top, span, true)
               : 0;
}

bool places_is_computed_key(const TopLevel *top, int key) {
    int inner = key == NONE ? NONE : syntax_child(top->syntax, key);
    return inner != NONE && !syntax_is(top->syntax, inner, NODE_LITERAL);
}

Place *places_field(TopLevel *top, Place *table, int key) {
    uint64_t digest = digest_key(top, key);
    if (!table || digest == 0 || table->length >= PATH_LENGTH_LIMIT) {
        return NULL;
    }
    return intern(top, (Place){digest_add(table->id, digest), table, .key = key});
}

/* An alias leads to an earlier definition, so there is no cycle. */
Place *places_follow(Place *place) {
    while (place->definition && place->definition->alias && place->stored_at == 0 &&
           place->definition->alias->definition == place->definition->alias_definition) {
        place = place->definition->alias;
    }
    return place;
}

bool place_may_be_object(const Place *place) {
    while (!place->definition && place->stored_at == 0 && place->parent) {
        place = place->parent;
    }
    const Definition *definition = place->definition;
    if (!definition || place->stored_at != 0) {
        return place->stored_at != 0;
    }
    if (definition->kind == VALUE_TABLE) {
        return !definition->is_bare || place->is_passed;
    }
    return definition->kind != VALUE_FUNCTION && (!definition->is_pure || definition->reads_table);
}

bool place_is_within(const Place *place, const Place *outer) {
    while (place && place != outer) {
        place = place->parent;
    }
    return place;
}

uint64_t places_word(const TopLevel *top, const Place *place) {
    if (!place->parent) {
        return place->variable < 0
                   ? 0
                   : digest_name(syntax_variable(top->syntax, place->variable)->name);
    }
    if (place->key == NONE) {
        return 0;
    }
    int inner = syntax_child(top->syntax, place->key);
    const Token *token = syntax_first_token(top->syntax, inner == NONE ? place->key : inner);
    return inner == NONE || token->kind == TOKEN_STRING ? digest_word(token) : 0;
}

bool places_is_reassigned(const TopLevel *top, const Place *place) {
    uint64_t word = places_word(top, place);
    return word != 0 && word_map_get(&top->reassigned, word);
}

void places_format(const TopLevel *top, const Place *place, Text *text) {
    const Syntax *syntax = top->syntax;
    if (!place->parent) {
        text_append_string(text, place->variable == RESULT_VARIABLE
                                     ? "what the file returns"
                                     : syntax_variable(syntax, place->variable)->name);
        return;
    }
    bool has_prefix = place->parent->parent || place->variable > ENVIRONMENT_VARIABLE;
    if (has_prefix) {
        places_format(top, place->parent, text);
    }
    if (place->key == NONE) {
        text_format(text, "[%d]", place->position);
        return;
    }
    Span span = syntax_node(syntax, place->key)->span;
    if (has_prefix && syntax_child(syntax, place->key) == NONE) {
        text_append_string(text, token_is(syntax_token(syntax, span.first - 1), ":") ? ":" : ".");
    }
    for (int index = span.first; index < span.end; index++) {
        text_append(text, syntax_token(syntax, index)->start,
                    (size_t)syntax_token(syntax, index)->length);
    }
}

/* What the top level reads without naming its place: by inheritance, or in the functions that it
 * calls. Which table `self` or a base class is cannot be known, so those go by the key's name. */
#include "core/reload/top_level.h"

enum {
    /* Deeper places are data, and no members of a class. */
    MEMBER_LENGTH_LIMIT = 3,
};

/* ---- Members ---- */

void reach_list_member(TopLevel *top, Place *place) {
    uint64_t word = place->parent ? places_word(top, place) : 0;
    if (word != 0 && !place->is_listed && place->length <= MEMBER_LENGTH_LIMIT &&
        place->parent->position == 0) {
        place->is_listed = true;
        place->next_namesake = word_map_get(&top->members, word);
        top->failed |= !word_map_set(&top->members, word, place);
    }
}

bool reach_is_inheritable(const TopLevel *top, const Place *member) {
    const Place *owner = member->parent;
    return member->definition && owner->definition &&
           (owner->is_class || owner->is_shared || owner->used_at != 0 ||
            places_word(top, owner) == digest_name("__index"));
}

uint64_t reach_sign_inherited(const TopLevel *top, uint64_t word) {
    uint64_t signature = 0;
    for (const Place *member = word_map_get(&top->members, word); member;
         member = member->next_namesake) {
        if (reach_is_inheritable(top, member) && !place_is_function(member) && !member->is_class) {
            signature += member->value + member->inner_data;
        }
    }
    return signature;
}

static uint64_t sign_links(TopLevel *top, Place *table, int depth) {
    uint64_t signature = 0;
    for (Place *child = table->has_links && depth < PATH_LENGTH_LIMIT ? table->first_child : NULL;
         child; child = child->next) {
        Place *held = places_follow(child);
        if (held->walked_by != top->walk_count) {
            held->walked_by = top->walk_count;
            signature += (held == child ? 0 : held->inner_data) + sign_links(top, held, depth + 1);
        }
    }
    return signature;
}

uint64_t reach_sign_contents(TopLevel *top, Place *table) {
    top->walk_count++;
    return table->inner_data + sign_links(top, table, 0);
}

/* ---- Calls ---- */

Place *reach_find_field(const TopLevel *top, Place *table, const Token *name) {
    Place *field =
        table ? places_find(top, digest_add(places_follow(table)->id, digest_word(name))) : NULL;
    return field && (field->definition || field->stored_at != 0 || field->first_child) ? field
                                                                                       : NULL;
}

Place *reach_find_named(const TopLevel *top, const Token *name) {
    if (name->variable == NONE) {
        return reach_find_field(top, places_find_variable(top, ENVIRONMENT_VARIABLE), name);
    }
    return top->identities->variables[name->variable].is_single
               ? places_find_variable(top, name->variable)
           : token_is(name, "self") ? top->receiver
                                    : NULL;
}

/* For the path that starts at a name. */
static uint64_t sign_path(TopLevel *top, const Token *first) {
    Place *place = reach_find_named(top, first);
    bool is_self = token_is(first, "self");
    uint64_t signature = 0;
    const Token *last = first;
    for (;; last += 2) {
        bool has_field = token_is(last + 1, ".") || token_is(last + 1, ":");
        if (!has_field && token_is(last + 1, "=")) {
            return signature;
        }
        signature += place && !place->is_class ? place->value : 0;
        signature +=
            last != first && (!place || is_self) ? reach_sign_inherited(top, digest_word(last)) : 0;
        if (!has_field) {
            break;
        }
        place = reach_find_field(top, place, last + 2);
    }
    bool is_searched = token_is(last + 1, "[") || token_is(first - 2, "pairs");
    place = place ? places_follow(place) : NULL;
    if (place && is_searched) {
        return signature + reach_sign_contents(top, place);
    }
    return signature + (place && !place->is_class ? place->inner_data : 0);
}

/* functions.c names an edit to a nameless function of the top level that nothing holds. */
static uint64_t sign_function(TopLevel *top, int index) {
    const Syntax *syntax = top->syntax;
    const SyntaxFunction *function = syntax_function(syntax, index);
    Span body = {function->parameters + 1, syntax_node(syntax, function->node)->span.end};
    bool is_named_anyway = function->parent == MAIN_FUNCTION &&
                           top->identities->functions[index].is_dropped &&
                           syntax_target(syntax, function->node) == NONE;
    uint64_t signature = is_named_anyway ? 0 : digest_outside_functions(syntax, body);
    for (int token = body.first; token < body.end; token++) {
        const Token *name = syntax_token(syntax, token);
        signature += name->kind == TOKEN_VARIABLE ? sign_path(top, name) : 0;
    }
    return signature;
}

static void begin(TopLevel *top, int node) {
    Span span = syntax_node(top->syntax, node)->span;
    const Place *place = top->uses[span.first].place;
    top->call_count++;
    top->reached.count = 0;
    top->reached_from = syntax_token(top->syntax, span.end);
    top->receiver = place && place->parent && place->parent->definition ? place->parent : NULL;
}

static uint64_t sign_reached(TopLevel *top) {
    uint64_t signature = 0;
    for (size_t index = 0; index < top->reached.count; index++) {
        signature += sign_function(top, top->reached.items[index]);
    }
    return signature;
}

static bool has_object(const TopLevel *top, Span span) {
    for (int index = span.first; index < span.end; index = syntax_skip(top->syntax, index)) {
        const Use *use = &top->uses[index];
        if (use->has_effect || (use->place && place_may_be_object(places_follow(use->place))) ||
            token_is(syntax_token(top->syntax, index), "setmetatable")) {
            return true;
        }
    }
    return false;
}

uint64_t reach_sign_calls(TopLevel *top, int node) {
    Span span = syntax_node(top->syntax, node)->span;
    begin(top, node);
    if (top->metamethods.count > 0 && has_object(top, span)) {
        callees_add_operators(top, span);
    }
    do {
        top->has_new_parameter = false;
        if (syntax_is(top->syntax, node, NODE_CHAIN)) {
            callees_add_chain(top, node);
        }
        callees_add_indirect(top);
    } while (top->has_new_parameter);
    return sign_reached(top);
}

uint64_t reach_sign_store(TopLevel *top, int target) {
    begin(top, target);
    callees_add_metamethods(top, "__newindex");
    callees_add_indirect(top);
    return sign_reached(top);
}
